"""The six benchmark models on the GPU, against the reference back end."""

from functools import cache

import numpy as np
import pytest

import oarlock
from modelzoo import MODELS
from oarlock.engine.building import engine_for
from oarlock.engine.comparison import relative_error
from oarlock.engine.source import ModelSource


def images(*sizes):
    return [(batch, 3, height, width) for batch, height, width in sizes]


SHAPES = {
    "det": images((1, 320, 320), (2, 64, 96), (1, 93, 126), (3, 32, 64), (1, 31, 63)),
    "rec": images((1, 48, 320), (6, 48, 161), (2, 48, 97), (3, 48, 9), (1, 48, 1)),
    "cls": images((32, 48, 192), (1, 48, 192), (2, 47, 101), (7, 33, 17), (3, 1, 1)),
    "resnet50": images((1, 224, 224), (2, 65, 47), (9, 96, 96), (1, 7, 101), (5, 1, 1)),
    "mobilenetv3": images((1, 224, 224), (2, 65, 47), (9, 96, 96), (1, 7, 101), (5, 1, 1)),
    "encoder": [(1, 128), (8, 128), (3, 33), (2, 7), (1, 1)],
}
# Of the two errors below. The first is the bound of tests/models/agreement.py.
FLOAT32_TOLERANCES = np.array([1e-3, 2e-4])
# TF32 and half precision both keep 11 bits, and how far a model magnifies their rounding is its own trait. So the
# yardstick is the error of the reference itself when only its weights are rounded. A layer also rounds its operand
# and its result, and the largest of many errors varies from draw to draw.
ROUNDING_ALLOWANCE = 5


def outputs(program, name):
    engine = engine_for(program, backend="reference")
    return [only_output(engine, name, shape) for shape in SHAPES[name]]


def only_output(engine, name, shape):
    (output,) = engine.run({"x": MODELS[name].sample(shape)}).values()
    return output


def errors_of(actual, expected):
    """The largest, and the root mean square, which shows a small fault that is everywhere."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    return np.array([relative_error(actual, expected), np.linalg.norm(actual - expected) / np.linalg.norm(expected)])


@cache
def expected_outputs(name):
    return outputs(ModelSource(MODELS[name].folder()).read(), name)


@cache
def rounding_tolerances(name):
    program = ModelSource(MODELS[name].folder()).read()
    for weight in program.constants():
        if weight.rank > 1 and weight.dtype == np.float32:
            weight.data = weight.data.astype(np.float16).astype(np.float32)
    errors = list(map(errors_of, outputs(program, name), expected_outputs(name)))
    return FLOAT32_TOLERANCES + ROUNDING_ALLOWANCE * np.max(errors, axis=0)


@pytest.mark.parametrize("precision", ["fp32", "tf32", "fp16"])
@pytest.mark.parametrize("name", SHAPES)
def test_it_matches_the_reference_at_every_size(gpu, name, precision):
    engine = oarlock.load(MODELS[name].folder(), backend="cuda", precision=precision)
    assert [(step.op, step.reason) for step in engine.explain() if step.backend != "cuda"] == []
    tolerances = FLOAT32_TOLERANCES if precision == "fp32" else rounding_tolerances(name)
    errors = dict.fromkeys(SHAPES[name], 0)
    # Each size comes three times, and again after the others, so that recorded graphs are replayed too.
    for repeats in (3, 1):
        for shape, expected in zip(SHAPES[name], expected_outputs(name), strict=True):
            for _ in range(repeats):
                errors[shape] = np.maximum(errors[shape], errors_of(only_output(engine, name, shape), expected))
    largest, mean = np.max(list(errors.values()), axis=0)
    print(f"{name} {precision}: largest {largest:.1e} of {tolerances[0]:.1e}, rms {mean:.1e} of {tolerances[1]:.1e}")
    assert {shape: found.tolist() for shape, found in errors.items() if not (found <= tolerances).all()} == {}
