"""This process's place among those that a launcher started. Oarlock has no communication between them."""

import enum
import os
from dataclasses import dataclass

from oarlock.errors import UnsupportedError
from oarlock.paddle.core.refusals import needs_peers

__all__ = [
    "ParallelEnv",
    "ReduceOp",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_available",
    "is_initialized",
]

new_group, barrier = map(needs_peers, ("new_group", "barrier"))
all_gather, all_reduce, broadcast = map(needs_peers, ("all_gather", "all_reduce", "broadcast"))


class ReduceOp(enum.IntEnum):
    SUM = 0
    MAX = 1
    MIN = 2
    PROD = 3
    AVG = 4


@dataclass(frozen=True)
class Replicate:
    """This and `Shard` only describe how a tensor would be placed."""


@dataclass(frozen=True)
class Shard:
    dim: int


class ParallelEnv:
    def __init__(self) -> None:
        self.rank = self.local_rank = get_rank()
        self.world_size = self.nranks = get_world_size()
        self.device_id = self.dev_id = 0
        self.device_type = ""
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")


def init_parallel_env() -> None:
    """As in Paddle, a process that is alone has nothing to set up."""
    if get_world_size() > 1:
        needs_peers("init_parallel_env")()


def is_available() -> bool:
    """Whether processes can communicate."""
    return False


def is_initialized() -> bool:
    """Whether there is a group of processes."""
    return False


def get_rank(group: None = None) -> int:
    return _from_launcher("PADDLE_TRAINER_ID", 0, group)


def get_world_size(group: None = None) -> int:
    return _from_launcher("PADDLE_TRAINERS_NUM", 1, group)


def _from_launcher(variable: str, default: int, group: object) -> int:
    if group is not None:
        raise UnsupportedError("Oarlock has no process groups, so `group` must be None")
    return int(os.environ.get(variable, default))
