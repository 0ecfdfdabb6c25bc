"""Operators that count elements into bins."""

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Size, Value, require_equal
from oarlock.ir.sizes import maximum
from oarlock.ir.types import FLOAT32, FLOAT64, INT64
from oarlock.operators.arguments import Int, as_sizes
from oarlock.operators.operator import operator
from oarlock.operators.tensor.creation import as_shape


def _totals(bins: Value, weights: Value, length: Size) -> Value:
    require_equal(bins.type.count, weights.type.count, "each element needs one weight")
    empty = p.full((length,), 0, weights.dtype)
    return p.scatter(empty, bins, p.reshaped(weights, bins.shape), axis=0, wrap=False, kind="sum")


@operator()
def bincount(x: Value, weights: Value | None = None, minlength: Int = 0) -> Value:
    if x.rank != 1:
        raise OperandError(f"bincount: takes a vector, not {x.type}")
    (largest,) = as_sizes(p.reduce(p.pad(x, before=(1,), after=(0,), value=-1), kind="max", axes=(0,)), "the length", 0)
    length = maximum(largest + 1, *as_shape(minlength))
    if weights is None:
        return _totals(x, p.full(x.shape, 1, INT64), length)
    return _totals(x, weights if weights.dtype == FLOAT32 else p.converted(weights, FLOAT64), length)


@operator()
def histogram(
    input: Value,
    weight: Value | None = None,
    *,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    density: bool = False,
) -> Value:
    if bins < 1 or not 0 <= max - min < float("inf"):
        raise OperandError(f"histogram: needs a bin or more and a finite range, not {bins} from {min} to {max}")
    x = p.converted(p.reshaped(input, (input.type.count,)), FLOAT64)
    low, high = p.constant(min, FLOAT64), p.constant(max, FLOAT64)
    if min == max and x.shape != (0,):
        low, high = (p.reduce(x, kind=kind, axes=(0,)) for kind in ("min", "max"))
    margin = p.converted(p.equal(low, high), FLOAT64)
    low, high = p.subtract(low, margin), p.add(high, margin)
    width = p.subtract(high, low)
    inside = p.bitwise_and(p.less_equal(low, x), p.less_equal(x, high))
    places = p.minimum(p.floor(p.divide(p.multiply(p.subtract(x, low), bins), width)), bins - 1)
    weights = p.full(x.shape, 1, INT64) if weight is None else p.converted(p.reshaped(weight, x.shape), FLOAT32)
    counts = _totals(p.converted(p.where(inside, places, 0), INT64), p.where(inside, weights, 0), bins)
    if not density:
        return counts
    masses = p.converted(counts, FLOAT64)
    area = p.multiply(p.reduce(masses, kind="sum", axes=(0,)), p.divide(width, bins))
    return p.converted(p.divide(masses, area), FLOAT32)
