"""Operators that pick part of a tensor."""

from collections.abc import Sequence
from itertools import accumulate

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Condition, Size, Value, choose, require_equal
from oarlock.ir.sizes import maximum, minimum
from oarlock.operators.arguments import Int, Ints, as_axes, as_axis, as_int, as_sizes
from oarlock.operators.operator import operator

# Exporters write "to the end" as the largest int32 or int64, or as ten million.
_OPEN_END = 10_000_000


@operator("slice")
def slice_(
    x: Value,
    starts: Ints,
    ends: Ints,
    *,
    axes: Sequence[int],
    infer_flags: Sequence[int] = (),
    decrease_axis: Sequence[int] = (),
) -> Value:
    """`infer_flags` only tells Paddle's own shape inference which bounds are tensors."""
    firsts, lasts = as_sizes(starts, "starts"), as_sizes(ends, "ends")
    if not len(axes) == len(firsts) == len(lasts):
        raise OperandError(f"axes {list(axes)}, starts {firsts} and ends {lasts} differ in length")
    dropped = as_axes(decrease_axis, x.rank)
    for axis, start, end in zip(as_axes(axes, x.rank), firsts, lasts, strict=True):
        # Indexing with -1 is exported as the range from -1 to 0.
        stop = x.shape[axis] if axis in dropped and (start, end) == (-1, 0) else _clamp(end, x.shape[axis])
        start = _clamp(start, x.shape[axis])
        count = maximum(stop - start, 0)
        if axis in dropped:
            count = require_equal(count, 1, "an index must lie inside its axis")
        x = p.narrow(x, axis, start, count)
    return p.reshaped(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


def _clamp(bound: Size, size: Size) -> Size:
    if choose([Condition(bound, ">=", 0), Condition(-1, ">=", bound)], "a bound must keep its sign"):
        return maximum(bound + size, 0)
    if isinstance(bound, int) and bound >= _OPEN_END:
        # Without the `min`, later sizes are proved equal more often.
        cases = [Condition(bound, ">=", size), Condition(size, ">=", bound)]
        return (size, bound)[choose(cases, "the range must reach the end of its axis")]
    return minimum(bound, size)


@operator()
def split(x: Value, sections: Ints, axis: Int = 0) -> list[Value]:
    axis, sizes = as_axis(axis, x.rank), as_sizes(sections, "sections")
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = x.shape[axis] - sum(sizes) - 1
    require_equal(sum(sizes), x.shape[axis], "the sections must add up to the size of the axis")
    starts: list[Size] = [0, *accumulate(sizes)]
    return [p.narrow(x, axis, start, size) for start, size in zip(starts, sizes, strict=False)]


@operator()
def split_with_num(x: Value, axis: Int = 0, *, num: Int) -> list[Value]:
    count = as_int(num, "num")
    if count < 1:
        raise OperandError(f"a tensor cannot be split into {count} pieces")
    return split(x, [x.shape[as_axis(axis, x.rank)] // count] * count, axis)


@operator()
def gather(x: Value, index: Value, axis: Int = 0) -> Value:
    if index.rank > 1:
        index = p.reshaped(index, index.shape[:1])
    return p.gather(x, index, axis=as_axis(axis, x.rank), wrap=True)


@operator()
def embedding(x: Value, weight: Value, *, padding_idx: int = -1, sparse: bool = False) -> Value:
    """`sparse` only chooses the form of the gradient."""
    if padding_idx == -1:
        return p.gather(weight, x, axis=0, wrap=False)
    # The padding index need not lie inside the table.
    is_padding = p.equal(x, padding_idx)
    rows = p.gather(weight, p.where(is_padding, 0, x), axis=0, wrap=False)
    return p.where(p.reshaped(is_padding, (*x.shape, 1)), 0, rows)
