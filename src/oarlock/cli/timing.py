"""Times a model and each of its kernels."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oarlock.engine.engine import Engine, StepTiming
from oarlock.ir import Array


class Timings(NamedTuple):
    # The seconds of each whole run.
    runs: list[float]
    # Each with its median.
    steps: list[StepTiming]


def time_model(engine: Engine, feeds: Mapping[str, Array], runs: int) -> Timings:
    engine.run(feeds)
    totals, timings = [], []
    for _ in range(runs):
        started = time.perf_counter()
        engine.run(feeds)
        totals.append(time.perf_counter() - started)
        timings.append(engine._time_steps(feeds))
    # Where random numbers decide sizes, runs may take different variants.
    alike = [run for run in timings if [each.step for each in run] == [each.step for each in timings[-1]]]
    medians = np.maximum(np.median([[step.seconds for step in run] for run in alike], axis=0), 1e-9)
    return Timings(totals, [replace(step, seconds=float(s)) for step, s in zip(alike[-1], medians, strict=True)])
