"""Short compositions of primitives that operators, passes and back ends all need."""

from collections.abc import Sequence

from oarlock.ir import DType, Size, Value
from oarlock.ir.sizes import product
from oarlock.ir.types import replace_size
from oarlock.primitives.broadcasting import broadcast_to, reshaped
from oarlock.primitives.elementwise import add, as_value, cast, divide, maximum, minimum, multiply
from oarlock.primitives.movement import gather, strided_slice, transpose
from oarlock.primitives.reductions import reduce
from oarlock.primitives.sources import iota

CHANNELS_LAST = (0, 2, 3, 1)
CHANNELS_FIRST = (0, 3, 1, 2)


def full(shape: Sequence[Size], value: Value | float | Size, dtype: DType) -> Value:
    return broadcast_to(converted(as_value(value, dtype), dtype), shape)


def converted(x: Value, dtype: DType) -> Value:
    return x if x.dtype == dtype else cast(x, dtype=dtype)


def permuted(x: Value, perm: Sequence[int]) -> Value:
    return x if list(perm) == list(range(x.rank)) else transpose(x, perm=tuple(perm))


def swap_axes(x: Value, first: int, second: int) -> Value:
    perm = list(range(x.rank))
    perm[first], perm[second] = perm[second], perm[first]
    return permuted(x, perm)


def along_axis(vector: Value, axis: int, rank: int) -> Value:
    """`vector` laid along one axis of a tensor of `rank`, ready to broadcast."""
    return reshaped(vector, replace_size((1,) * rank, axis, vector.type.count))


def narrow(x: Value, axis: int, start: Size, count: Size, step: int = 1) -> Value:
    if (start, count, step) == (0, x.shape[axis], 1):
        return x
    return strided_slice(
        x,
        starts=replace_size((0,) * x.rank, axis, start),
        steps=replace_size((1,) * x.rank, axis, step),
        shape=replace_size(x.shape, axis, count),
    )


def repeat_elements(x: Value, repeats: Sequence[Size]) -> Value:
    """Each element `repeats[axis]` times in a row, along every axis."""
    runs = [(old,) if times == 1 else (old, times) for old, times in zip(x.shape, repeats, strict=True)]
    spaced = reshaped(x, [size for run in runs for size in (run[0], 1)[: len(run)]])
    return reshaped(broadcast_to(spaced, [size for run in runs for size in run]), list(map(product, runs)))


def clamp(x: Value, low: Value | float | Size, high: Value | float | Size) -> Value:
    return minimum(maximum(x, low), high)


def mean(x: Value, axes: Sequence[int]) -> Value:
    return divide(reduce(x, kind="sum", axes=tuple(axes)), product(x.shape[axis] for axis in axes))


def zeros_like(x: Value) -> Value:
    return full(x.shape, 0, x.dtype)


def flipped(x: Value, axis: int) -> Value:
    return narrow(x, axis, x.shape[axis] - 1, x.shape[axis], -1)


def sum_to(x: Value, shape: Sequence[Size]) -> Value:
    """Undoes a broadcast from `shape`, which has the rank of `x`, by summing."""
    axes = tuple(axis for axis, size in enumerate(shape) if size == 1 != x.shape[axis])
    return reshaped(reduce(x, kind="sum", axes=axes) if axes else x, shape)


def checked_positions(indices: Value, size: Size) -> Value:
    """Indices as int64 from 0 to `size - 1`. Negative ones count from the end, and any out of range raises."""
    return gather(iota(length=size), indices, axis=0, wrap=True)


def flat_positions(shape: Sequence[Size], indices: Sequence[Value]) -> Value:
    """Positions in the flattened `shape`, from one tensor of checked indices for each axis. They broadcast."""
    flat = checked_positions(indices[0], shape[0])
    for size, index in zip(shape[1:], indices[1:], strict=True):
        flat = add(multiply(flat, size), checked_positions(index, size))
    return flat


def positions_along(shape: Sequence[Size], indices: Value, axis: int) -> Value:
    """Positions in the flattened `shape` that have `indices` on one axis, and their own place on the others."""
    own = [along_axis(iota(length=size), other, len(shape)) for other, size in enumerate(indices.shape)]
    return flat_positions(shape, [*own[:axis], indices, *own[axis + 1 :]])


def take_along(x: Value, indices: Value, axis: int) -> Value:
    """The result has the shape of `indices`."""
    return gather(reshaped(x, (x.type.count,)), positions_along(x.shape, indices, axis), axis=0, wrap=False)
