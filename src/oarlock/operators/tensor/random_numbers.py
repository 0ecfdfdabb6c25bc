"""Operators that draw random numbers."""

import numpy as np

from oarlock import primitives as p
from oarlock.errors import ArgumentTypeError, OperandError, UnsupportedError
from oarlock.ir import Condition, DType, Shape, Value, require
from oarlock.ir.types import FLOAT32, FLOAT64, INT64, is_complex, is_float, real_dtype
from oarlock.operators.arguments import Int, Ints, Scalar, as_scalar, as_sizes, require_one_of
from oarlock.operators.operator import operator
from oarlock.operators.tensor.complex_numbers import as_complex
from oarlock.operators.tensor.creation import as_shape
from oarlock.operators.tensor.search import searchsorted


def _draw(distribution: str, shape: Shape, dtype: DType, seed: int = 0) -> Value:
    """In float32 at least. A seed other than 0 gives the same numbers at every call."""
    if not is_float(dtype):
        raise ArgumentTypeError(f"{distribution} random numbers are floating-point, not {dtype}")
    wide = FLOAT64 if dtype == FLOAT64 else FLOAT32
    if not seed:
        return p.random(distribution=distribution, shape=shape, dtype=wide)
    sizes = [size for size in shape if isinstance(size, int)]
    if len(sizes) != len(shape):
        raise UnsupportedError("random numbers with a seed of their own need a constant shape")
    generator = np.random.default_rng(seed % 2**64)
    return p.constant(generator.random(sizes) if distribution == "uniform" else generator.standard_normal(sizes), wide)


@operator()
def uniform(shape: Ints, min: Scalar, max: Scalar, *, dtype: DType, seed: int = 0) -> Value:
    if is_complex(dtype):
        return as_complex(uniform([*as_shape(shape), 2], min, max, dtype=real_dtype(dtype), seed=seed))
    shares = _draw("uniform", as_shape(shape), dtype, seed)
    low, high = as_scalar(min, shares.dtype), as_scalar(max, shares.dtype)
    numbers = p.converted(p.add(p.multiply(shares, p.subtract(high, low)), low), dtype)
    # Rounding may reach the upper end, which is left out.
    return p.where(p.equal(numbers, p.converted(high, dtype)), p.converted(low, dtype), numbers)


@operator()
def uniform_inplace(
    x: Value,
    *,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1.0,
) -> Value:
    """Without a `diag_num`, the step and the value of the diagonal mean nothing."""
    require_one_of(diag_num, (0,), "diag_num")
    return uniform(x.shape, min, max, dtype=x.dtype, seed=seed)


@operator()
def gaussian(shape: Ints, *, mean: float = 0.0, std: float = 1.0, seed: int = 0, dtype: DType) -> Value:
    if is_complex(dtype):
        # The two parts share the variance.
        parts = gaussian([*as_shape(shape), 2], mean=mean, std=std * 0.5**0.5, seed=seed, dtype=real_dtype(dtype))
        return as_complex(parts)
    numbers = _draw("normal", as_shape(shape), dtype, seed)
    return p.converted(numbers if (mean, std) == (0, 1) else p.add(p.multiply(numbers, std), mean), dtype)


@operator()
def randint(shape: Ints, *, low: int, high: int, dtype: DType = INT64, seed: int = 0) -> Value:
    if low >= high:
        raise OperandError(f"randint: low must be below high, but they are {low} and {high}")
    steps = p.floor(p.multiply(_draw("uniform", as_shape(shape), FLOAT64, seed), float(high - low)))
    return p.converted(p.add(p.converted(steps, INT64), low), dtype)


@operator()
def randperm(*, n: int, dtype: DType = INT64) -> Value:
    return p.converted(p.argsort(_draw("uniform", as_shape([n]), FLOAT64), axis=0, descending=False), dtype)


@operator()
def bernoulli(x: Value) -> Value:
    shares = _draw("uniform", x.shape, x.dtype)
    return p.converted(p.less(shares, p.converted(x, shares.dtype)), x.dtype)


@operator()
def multinomial(x: Value, num_samples: Int = 1, *, replacement: bool = False) -> Value:
    (count,), last = as_sizes(num_samples, "num_samples"), x.rank - 1
    if x.rank not in (1, 2):
        raise OperandError(f"multinomial: takes rank 1 or 2, not {x.type}")
    require(Condition(count, ">=", 1), "multinomial: takes 1 sample or more")
    weights = p.converted(x, FLOAT64)
    if not replacement:
        require(Condition(x.shape[-1], ">=", count), "multinomial: without replacement, each sample needs a category")
        # Each category waits for a time that is exponential with its weight as the rate. The first to come win.
        times = p.divide(p.negate(p.log1p(p.negate(_draw("uniform", x.shape, FLOAT64)))), weights)
        if count == 1:
            return p.arg_reduce(times, kind="min", axis=last)
        return p.narrow(p.argsort(times, axis=last, descending=False), last, 0, count)
    ends = p.scan(weights, kind="sum", axis=last)
    total = p.narrow(ends, last, x.shape[-1] - 1, 1)
    points = p.multiply(_draw("uniform", (*x.shape[:-1], count), FLOAT64), total)
    return searchsorted(ends, points, right=True)
