"""This process's place among those that a launcher started. Oarlock has no communication between them."""

import os

from oarlock.errors import UnsupportedError

__all__ = ["get_rank", "get_world_size"]


def get_rank(group: None = None) -> int:
    return _from_launcher("PADDLE_TRAINER_ID", 0, group)


def get_world_size(group: None = None) -> int:
    return _from_launcher("PADDLE_TRAINERS_NUM", 1, group)


def _from_launcher(variable: str, default: int, group: object) -> int:
    if group is not None:
        raise UnsupportedError("Oarlock has no process groups, so `group` must be None")
    return int(os.environ.get(variable, default))
