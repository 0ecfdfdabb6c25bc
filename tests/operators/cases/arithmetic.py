"""Elementwise operators, reductions and products."""

import numpy as np

from tests.operators.case import case, floats, integers

ROWS = ((2, 3, 19), (1, 3, 1))
COMPARISONS = ("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal")


@case(x=floats(*ROWS), y=floats((3, 19), (3, 1), low=0.5, seed=1))
def float_arithmetic(p, x, y):
    yield from (f(x, y) for f in (p.add, p.subtract, p.multiply, p.divide, p.maximum, p.minimum, p.remainder))
    yield from (p.pow(y, x), p.remainder(x, -y), p.add_n([x, x * x, x]), p.where(x > y, x, x * 2))


@case(x=integers(*ROWS), y=integers(*ROWS, low=1, high=4, seed=1))
def integer_arithmetic(p, x, y):
    yield from (f(x, y) for f in (p.add, p.subtract, p.multiply, p.maximum, p.minimum, p.pow))
    yield from (f(x, divisor) for f in (p.floor_divide, p.remainder) for divisor in (y, -y))
    yield from (p.abs(x), p.pow(x, 2), p.pow(x, 4), p.clip(x, -2, 3), p.clip(x, min=0), p.scale(x, 3, 2))


@case(x=integers(*ROWS, low=-1, high=2), y=integers(*ROWS, low=-1, high=2, seed=1))
def comparisons_and_logic(p, x, y):
    yield from (getattr(p, name)(x, y) for name in COMPARISONS)
    yield from (p.logical_and(x > 0, y > 0), p.logical_or(x, y), p.logical_xor(x > 0, y > 0), p.logical_not(x))


@case(x=[np.float32([np.nan, np.inf, -np.inf, 0, 1, np.nan])], y=[np.float32([0, np.inf, 1, np.nan, -1, np.nan])])
def non_finite_comparisons(p, x, y):
    yield from (getattr(p, name)(x, y) for name in COMPARISONS)
    yield from (p.cast(x, "bool"), p.where(y > 0, p.full_like(x, float("-inf")), p.full([6], float("inf"))))


@case(x=floats(*ROWS), y=floats(*ROWS, low=0.01))
def functions(p, x, y):
    yield from (f(x) for f in (p.abs, p.assign, p.erf, p.exp, p.floor, p.square, p.tanh))
    yield from (f(y) for f in (p.log, p.reciprocal, p.rsqrt, p.sqrt))
    yield from (p.pow(y, exponent) for exponent in (0.0, 0.5, 1.0, 2.0, 3.0, -1.5))


@case(x=floats(*ROWS), bound=floats((1,), (1,), low=0))
def scales_and_clips(p, x, bound):
    yield from (p.scale(x, 2.5, 1.5), p.scale(x, 2.5, 1.5, bias_after_scale=False), p.scale(x, bound, 1.0))
    yield from (p.clip(x, -1, 2), p.clip(x, min=0.5), p.clip(x, max=0.5), p.clip(x, -bound, bound))


@case(x=floats(*ROWS, low=-100, high=100))
def casts(p, x):
    yield from (p.cast(x, dtype) for dtype in ("bool", "int8", "int32", "int64", "float64"))
    yield from (p.cast(x > 0, "float32"), p.cast(p.abs(x), "uint8"), p.cast(p.cast(x, "float16"), "float32"))


@case(x=floats((2, 3, 19), (1, 3, 1), low=-9, high=9))
def activations(p, x):
    F = p.F
    yield from (f(x) for f in (F.relu, F.relu6, p.sigmoid, F.swish, F.silu, F.hardswish, F.hardsigmoid, p.gelu))
    yield from (p.gelu(x, approximate=True), F.leaky_relu(x), F.leaky_relu(x, 1.5), F.hardsigmoid(x, 0.3, 0.4))
    yield from (F.softmax(x, axis) for axis in (0, 1, -1))
    yield from (F.dropout(x, 0.3, training=False, mode=mode) for mode in ("upscale_in_train", "downscale_in_infer"))


@case(x=floats((2, 3, 4, 17), (1, 3, 1, 5)))
def reductions(p, x):
    for reduce in (p.sum, p.mean, p.max, p.min):
        yield from (reduce(x), reduce(x, keepdim=True), reduce(x, -1), reduce(x, [2, 0], keepdim=True))
    yield p.sum(x, 1, dtype="float64")


@case(x=integers(*ROWS, dtype=np.int32))
def integer_reductions(p, x):
    return p.sum(x, 1), p.sum(x > 0), p.max(x, 2), p.min(x)


@case(x=floats((), ()))
def rank_zero(p, x):
    return p.sum(x), p.mean(x), p.F.softmax(x), p.flatten(x), p.unsqueeze(x, 0), p.stack([x, x]), p.numel(x), x * 2


@case(x=floats((2, 3, 5, 7), (1, 3, 18, 7)))
def products(p, x):
    yield from (p.matmul(x, p.weight(*shape)) for shape in ((7, 20), (7,), (3, 7, 2), (1, 1, 1, 7, 4)))
    yield from (p.matmul(x, x, transpose_y=True), p.matmul(x, x, transpose_x=True))
    yield from (p.matmul(p.weight(7), x, transpose_y=True), p.matmul(p.weight(7, 4), x, True, True))
    yield from (p.matmul(p.weight(7), p.weight(7)), p.F.linear(x, p.weight(7, 3), p.weight(3)))
    yield p.bmm(p.flatten(x, 0, 1), p.transpose(p.flatten(x, 0, 1), [0, 2, 1]))


@case(x=integers(*ROWS, low=1), y=integers(*ROWS, low=1, high=4, seed=1, dtype=np.int32), only="pir")
def float_functions_of_integers(p, x, y):
    yield from (
        f(operand)
        for f in (p.exp, p.log, p.sqrt, p.rsqrt, p.reciprocal, p.tanh, p.sigmoid, p.erf)
        for operand in (x, y)
    )


@case(x=integers(*ROWS), y=integers(*ROWS, low=1, high=4, seed=1), only="pir")
def integer_quotients_and_roundings(p, x, y):
    return p.divide(x, y), p.floor(x), p.pow(y, 0.5), p.scale(x, 0.5, 1.5), p.clip(x, -1.5, 2.5)


@case(x=integers(*ROWS), only="pir")
def integer_mean(p, x):
    return p.mean(x, 1), p.mean(x)


@case(x=floats(*ROWS), y=floats(*ROWS, low=0.5, seed=1, dtype=np.float64), only="pir")
def mixed_precision(p, x, y):
    yield from (x + y, y * x, x > y, p.floor_divide(x, p.cast(y, "float32")), p.F.softmax(y), p.F.gelu(y))
    yield from (p.F.hardswish(y), p.F.leaky_relu(-y), p.matmul(y, y, transpose_y=True), p.mean(y))


@case(x=integers(*ROWS, low=0, high=100), only="pir")
def narrow_integer_sums(p, x):
    return [p.cast(p.sum(p.cast(x, dtype), -1), "int64") for dtype in ("int8", "uint8", "int16")]
