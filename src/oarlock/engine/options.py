"""The options of `load`, checked."""

import math
import operator
import os
from dataclasses import dataclass
from pathlib import Path

from oarlock.backends.cpu.abi import MOST_THREADS
from oarlock.codegen.targets import Target, select_target
from oarlock.errors import UnsupportedError

BACKENDS = ("cpu", "reference")
PRECISIONS = ("fp32",)


@dataclass(frozen=True)
class Options:
    """All that decides the compiled code."""

    backend: str
    precision: str
    target: Target | None


def check_options(backend: str = "cpu", precision: str = "fp32", target: str | None = None) -> Options:
    for name, value, choices in (("backend", backend, BACKENDS), ("precision", precision, PRECISIONS)):
        if value not in choices:
            raise UnsupportedError(f"{name} {value!r} is not one of {', '.join(choices)}")
    if backend != "cpu" and target is not None:
        raise UnsupportedError(f"backend {backend!r} takes no target")
    return Options(backend, precision, select_target(target) if backend == "cpu" else None)


def check_threads(threads: int | None) -> int:
    if threads is None:
        return min(available_cores(), MOST_THREADS)
    if not hasattr(threads, "__index__") or not 1 <= threads <= MOST_THREADS:
        raise UnsupportedError(f"threads must be a whole number from 1 to {MOST_THREADS}, not {threads!r}")
    return operator.index(threads)


def available_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may use, capped by its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
        except (OSError, ValueError):
            continue  # The other version of cgroups, or a quota of "max".
        if quota > 0:
            return min(cores, math.ceil(quota / period))
    return cores
