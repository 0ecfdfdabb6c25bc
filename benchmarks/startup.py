"""Oarlock's start in a new process, with an empty cache and with a warm one."""

import compileall
import importlib.util
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.contestant import Contestant
from benchmarks.engines import OARLOCK, load_oarlock
from benchmarks.heat import make_job
from modelzoo import Model


@dataclass(frozen=True)
class Start:
    seconds: float
    """For `import oarlock` and `oarlock.load`. NumPy is already imported."""
    peak_rss_bytes: int
    """After one run."""


@dataclass(frozen=True)
class Startup:
    model: Model
    cold: Start
    warm: Start


def measure_startup(model: Model, threads: int, expected: list[np.ndarray], empty_cache: Path) -> Startup:
    """This leaves the cache warm."""

    def start() -> Start:
        with closing(Contestant(load_oarlock, make_job(model, OARLOCK, threads), empty_cache)) as contestant:
            contestant.check(expected)
            return Start(contestant.load_seconds, contestant.peak_rss_bytes)

    _compile_bytecode()
    return Startup(model, cold=start(), warm=start())


def _compile_bytecode() -> None:
    """Do what pip does for an installed package, but not for an editable one."""
    spec = importlib.util.find_spec("oarlock")
    if spec and spec.origin:
        compileall.compile_dir(Path(spec.origin).parent, quiet=1)
