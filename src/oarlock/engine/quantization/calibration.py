"""Runs the samples through the float model, and finds a range for each activation that may be quantised."""

from collections.abc import Sequence

from oarlock.backends.interface import Progress
from oarlock.engine.building import engine_for
from oarlock.engine.lowering import lower
from oarlock.engine.quantization.operands import exposing
from oarlock.engine.quantization.ranges import SIGNED, UNSIGNED, Histogram, Range
from oarlock.engine.quantization.samples import Sample
from oarlock.ir import Graph, Value
from oarlock.ir.builder import DependsOnDataError
from oarlock.passes.integers.signs import non_negative_values


def calibrate(
    program: Graph, values: list[Value], samples: Sequence[Sample], threads: int | None, progress: Progress
) -> dict[Value, Range]:
    progress("compiling the model for calibration")
    observed = exposing(program, values)
    engine, histograms = engine_for(observed, threads=threads), [Histogram() for _ in values]
    for number, sample in enumerate(samples, 1):
        progress(f"calibrating on sample {number} of {len(samples)}")
        with sample.blamed():
            for feeds in sample.batches(program):
                for histogram, array in zip(histograms, engine.run(feeds).values(), strict=True):
                    histogram.add(array)
    return {
        value: histogram.best_range(UNSIGNED if is_unsigned else SIGNED)
        for value, histogram, is_unsigned in zip(values, histograms, _never_negative(observed), strict=True)
    }


def _never_negative(program: Graph) -> list[bool]:
    """For each output. Samples cannot tell: Paddle does not clip at 0, so the integer pass must prove it as well."""
    try:
        graph = lower(program)
    except DependsOnDataError:
        return [False] * len(program.outputs)
    proved = non_negative_values(graph)
    return [value in proved for value in graph.outputs]
