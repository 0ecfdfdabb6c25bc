"""Elementwise primitives, on every dtype that has kernels."""

import numpy as np
import pytest

from oarlock import primitives as p
from oarlock.codegen.targets import host_targets
from tests.support.graphs import Compiled, assert_same, call_with, grid, random_inputs, tensor, weight

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64"]


def every_pair(dtype):
    if dtype == "bool":
        values = [False, True]
    elif "int" in dtype:
        limits = np.iinfo(dtype)
        values = [value for value in (limits.min, -7, -1, 0, 1, 2, 7, limits.max) if value >= limits.min]
    else:
        values = [-np.inf, -7.5, -1, -0.0, 0, 0.5, 3, np.inf, np.nan]
    return [axis.ravel() for axis in np.meshgrid(*[np.array(values, dtype)] * 2)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_on_extreme_values(target, dtype):
    is_float, is_integer, is_number = "float" in dtype, "int" in dtype, dtype != "bool"
    binary = [p.add, p.multiply, p.maximum, p.minimum, p.equal, p.less, p.less_equal, *[p.subtract] * is_number]
    binary += [p.divide] if is_float else [p.bitwise_and, p.bitwise_or, p.bitwise_xor]
    binary += [p.floor_divide, p.remainder] * is_integer
    unary = [*[p.negate, p.absolute] * is_number, p.sqrt if is_float else p.bitwise_not]

    def function(a, b):
        results = [op(a, b) for op in binary] + [op(a) for op in unary]
        return [*results, p.where(p.less(a, b), a, b), p.clamp(a, 0, 1), p.subtract(a, 1) if is_number else b]

    pair = every_pair(dtype)
    Compiled(target, function, *[tensor(len(pair[0]), dtype=dtype)] * 2).check(inputs=pair)


@pytest.mark.parametrize("dtype", DTYPES)
def test_cast_to_every_dtype(target, dtype):
    values = np.array([0, 0.5, 1, 1.9, 2, 100.5, 127]).astype(dtype)
    signed = np.array([-128, -2.9, -1, -0.5, 0, 1, 5]).astype(np.float32).astype(dtype if dtype != "uint8" else "int8")

    def function(x, y):
        return [p.cast(y if to[0] in "bif" else x, dtype=np.dtype(to)) for to in DTYPES]

    Compiled(target, function, tensor(7, dtype=dtype), tensor(7, dtype=signed.dtype)).check(inputs=[values, signed])


def test_functions(target):
    def function(x):
        return [op(x) for op in (p.exp, p.log, p.tanh, p.erf, p.sigmoid, p.gelu, p.floor)]

    Compiled(target, function, tensor("n")).check(grid(n=[1, 3, 4, 5, 8, 15, 16, 17, 4095, 4096, 4097, 8200]))


def test_gelu_of_a_large_negative_number_is_zero(target):
    x = -np.geomspace(6, 1e38, 50, dtype=np.float32)
    assert not Compiled(target, p.gelu, tensor(len(x))).plan.run([x], call_with({}))[0].any()


def test_functions_keep_their_digits_near_zero_and_at_the_extremes(target):
    magnitudes = [0, *np.geomspace(1e-30, 80, 400), 0.5, 1, 1.5, 2.5, 2**23 - 0.5, 2**23 + 1, 3e38, np.inf, np.nan]
    x = np.float32([*magnitudes, *np.negative(magnitudes)])
    compiled = Compiled(target, lambda x: [p.rint(x), p.log1p(x), p.expm1(p.stop_gradient(x))], tensor(len(x)))
    compiled.assert_native()
    for actual, expected in zip(
        *(plan.run([x], call_with({})) for plan in (compiled.plan, compiled.reference)), strict=True
    ):
        np.testing.assert_allclose(actual, expected, rtol=2e-6)


@pytest.mark.parametrize("last", ["c", 2, 19])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_broadcasting(target, dtype, last):
    shapes = [("a", "b", last), ("a", 1, 1), (1, "b", 1), (last,), ("a", 1, last), ()]

    def function(x, *others):
        return [*(p.subtract(x, other) for other in others), p.add(others[1], others[3])]

    sizes = grid(a=[1, 2], b=[1, 9], c=[1, 4, 17] if last == "c" else [1])
    Compiled(target, function, *(tensor(*shape, dtype=dtype) for shape in shapes)).check(sizes)


def test_a_condition_that_is_the_same_for_all_lanes(target):
    def function(condition, x):
        return p.where(condition, x, weight(5)), p.where(p.less(x, 0), weight(1), 2.0)

    Compiled(target, function, tensor("n", 1, dtype="bool"), tensor("n", 5)).check(grid(n=[1, 7]))


def test_rank_zero(target):
    def function(x):
        return p.exp(x), p.reduce(x, kind="sum", axes=()), p.reshaped(x, (1, 1)), p.broadcast_to(x, (5,))

    Compiled(target, function, tensor()).check()


def test_a_node_without_a_kernel_runs_on_the_reference_between_native_segments():
    type = tensor(5)
    compiled = Compiled(host_targets()[0], lambda x: p.exp(p.asinh(p.absolute(x))), type)
    assert [step.backend for step in compiled.steps] == ["cpu", "reference", "cpu"]
    assert "asinh" in compiled.steps[1].reason
    (x,) = random_inputs([type], {})
    assert_same(compiled.plan.run([x], call_with({})), [np.exp(np.arcsinh(np.abs(x)))])
