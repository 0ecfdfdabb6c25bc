"""The approximations against float64, as each target's machine code computes them."""

import math

import numpy as np
import pytest

from oarlock import primitives as p
from oarlock.codegen.targets import host_targets
from tests.support.graphs import Compiled, call_with, tensor

FLOAT32 = np.finfo(np.float32)
# Each function, its value in float64, and the units in the last place that it may be off by.
FUNCTIONS = {
    p.exp: (np.exp, 4),
    p.log: (np.log, 4),
    p.sigmoid: (lambda x: 1 / (1 + np.exp(-x)), 4),
    p.tanh: (np.tanh, 4),
    p.erf: (np.vectorize(math.erf), 4),
    p.sin: (np.sin, 1),
    p.cos: (np.cos, 1),
    p.floor: (np.floor, 0),
}
SPECIAL = [0, 1, math.inf, math.nan, FLOAT32.max, FLOAT32.tiny, 88.72, 88.73, 87.3, 104, 2**23 - 0.5, 2**23, 2**31]
MAGNITUDES = np.concatenate([SPECIAL, np.linspace(0, 10, 20001), np.linspace(10, 90, 5001), np.logspace(-37, 38, 5001)])
POINTS = np.concatenate([MAGNITUDES, -MAGNITUDES]).astype(np.float32)


@pytest.fixture(scope="module", params=host_targets(), ids=lambda target: target.name)
def results(request):
    compiled = Compiled(request.param, lambda x: [function(x) for function in FUNCTIONS], tensor(len(POINTS)))
    assert {step.backend for step in compiled.steps} == {"cpu"}
    return dict(zip(FUNCTIONS, compiled.plan.run([POINTS], call_with({})), strict=True))


@pytest.mark.parametrize("function", FUNCTIONS, ids=repr)
def test_relative_error(results, function):
    exact, units = FUNCTIONS[function]
    with np.errstate(all="ignore"):
        expected = exact(POINTS.astype(np.float64)).astype(np.float32)
    # Results next to the denormal range are flushed to zero.
    np.testing.assert_allclose(results[function], expected, rtol=units * FLOAT32.eps, atol=2 * FLOAT32.tiny)


@pytest.mark.parametrize(
    ("function", "point", "exact"),
    [
        (p.exp, 0, 1),
        (p.exp, -math.inf, 0),
        (p.log, 1, 0),
        (p.sigmoid, 0, 0.5),
        (p.sigmoid, math.inf, 1),
        (p.sigmoid, -math.inf, 0),
        (p.tanh, math.inf, 1),
        (p.tanh, -math.inf, -1),
        (p.erf, math.inf, 1),
        (p.erf, -math.inf, -1),
    ],
    ids=repr,
)
def test_exact_values(results, function, point, exact):
    assert set(results[function][np.equal(POINTS, point)].tolist()) == {exact}


def test_saturating_functions_never_overshoot(results):
    assert max(np.nanmax(np.abs(results[function])) for function in (p.sigmoid, p.tanh, p.erf)) == 1


@pytest.mark.parametrize("function", [p.floor, p.tanh, p.erf, p.sin], ids=repr)
def test_zero_keeps_its_sign(results, function):
    assert np.signbit(results[function][POINTS == 0]).tolist() == np.signbit(POINTS[POINTS == 0]).tolist()


@pytest.mark.parametrize("target", host_targets(), ids=lambda target: target.name)
def test_power(target):
    magnitudes = [0, 1, 2, 3, 0.5, 1.5, 1 + 2**-20, 7.3, 31, 1e-3, 1e-30, 1e4, 2**24 + 2, 3e38, math.inf, math.nan]
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.float32([*magnitudes, *np.negative(magnitudes)])] * 2))
    compiled = Compiled(target, p.power, tensor(len(x)), tensor(len(y)))
    assert {step.backend for step in compiled.steps} == {"cpu"}
    with np.errstate(all="ignore"):
        expected = np.power(x.astype(np.float64), y).astype(np.float32)
    (actual,) = compiled.plan.run([x, y], call_with({}))
    np.testing.assert_allclose(actual, expected, rtol=FLOAT32.eps, atol=2 * FLOAT32.tiny)
