"""One heat of the race: one model, one thread count, every engine.

A shared machine's speed can drift by 40% within a minute. So all engines stay alive, take short turns, and
are compared by their lower quartiles.
"""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.contestant import Contestant, ContestantError
from benchmarks.engines import ENGINES, Job
from modelzoo import Model
from modelzoo.reference import graph_file

BURST_SECONDS = 0.15
# An OCR pipeline feeds these a new shape with every call.
MODELS_WITH_CHANGING_SHAPES = ("det", "rec")

Field = dict[tuple[str, str], Contestant]  # By engine and configuration.


@dataclass(frozen=True)
class Result:
    configuration: str
    seconds: float
    peak_rss_bytes: int


@dataclass(frozen=True)
class Heat:
    model: Model
    threads: int
    results: dict[str, Result]
    """By engine. An engine that failed is absent."""


def make_job(model: Model, engine: str, threads: int) -> Job:
    return Job(
        model_file=model.onnx() if ENGINES[engine].reads_onnx else graph_file(model.folder()),
        input_name=model.input_name,
        sample=model.sample(model.bench_shape),
        threads=threads,
        shape_is_fixed=model.name not in MODELS_WITH_CHANGING_SHAPES,
    )


def run_heat(
    model: Model, threads: int, engines: Sequence[str], rounds: int, expected: list[np.ndarray], cache: Path
) -> Heat:
    with ExitStack() as stack:
        entries = {
            (engine, configuration): stack.enter_context(
                closing(Contestant(load, make_job(model, engine, threads), cache))
            )
            for engine in engines
            for configuration, load in ENGINES[engine].configurations.items()
        }
        field = _fastest_configurations(_that_agree(entries, expected), threads)
        times: dict[tuple[str, str], list[float]] = {entry: [] for entry in field}
        for _ in range(rounds):
            for entry, contestant in field.items():
                times[entry] += _take_turn(contestant, threads)

    results = {}
    for (engine, configuration), contestant in field.items():
        lower_quartile = float(np.quantile(times[engine, configuration], 0.25))
        results[engine] = Result(configuration, lower_quartile, contestant.peak_rss_bytes)
    return Heat(model, threads, results)


def _that_agree(entries: Field, expected: list[np.ndarray]) -> Field:
    field = {}
    for (engine, configuration), contestant in entries.items():
        try:
            contestant.check(expected)
        except ContestantError as error:
            print(f"  {ENGINES[engine].title} ({configuration}) is out: {error}", file=sys.stderr)
        else:
            field[engine, configuration] = contestant
    return field


def _fastest_configurations(entries: Field, threads: int) -> Field:
    field = {}
    for engine in ENGINES:
        rivals = [entry for entry in entries if entry[0] == engine]
        if len(rivals) > 1:
            rivals.sort(key=lambda entry: min(_take_turn(entries[entry], threads)))
        if rivals:
            field[rivals[0]] = entries[rivals[0]]
    return field


def _take_turn(contestant: Contestant, threads: int) -> list[float]:
    # The last engine's idle threads must stop spinning first. Intel's OpenMP spins for 0.2 s.
    time.sleep(0.25 if threads > 1 else 0.05)
    return contestant.burst(BURST_SECONDS)
