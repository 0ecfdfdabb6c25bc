"""Functions that pick elements by ranges, by indices or by a mask."""

from collections.abc import Sequence

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import INT64, UNKNOWN
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.elementwise import binary
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import sizes_of
from oarlock.paddle.tensor.integer_arguments import (
    Int,
    Ints,
    axis_of,
    integer,
    integer_list,
    integers,
)
from oarlock.paddle.tensor.reshaping import expand, flatten, numel, unsqueeze


@method
def slice(input: Tensor, axes: Sequence[int], starts: Ints, ends: Ints) -> Tensor:
    return slice_and_drop(input, axes, starts, ends, ())


def slice_and_drop(x: Tensor, axes: Sequence[int], starts: Ints, ends: Ints, dropped: Sequence[int]) -> Tensor:
    """The `dropped` axes must come out with size 1, and are left out of the result."""
    axes = [axis_of(x, axis, "slice: an axis") for axis in axes]
    starts, ends = integers(starts, "slice: 'starts'"), integers(ends, "slice: 'ends'")
    # Paddle's shape inference reads -1 as "a bound may be a tensor".
    is_constant = all(isinstance(bounds, list) and all(type(x) is int for x in bounds) for bounds in (starts, ends))
    flags = [1 if is_constant else -1] * len(axes)
    return apply("slice", x, starts, ends, axes=axes, infer_flags=flags, decrease_axis=list(dropped))


@method
def strided_slice(
    x: Tensor, axes: Sequence[int], starts: Ints, ends: Ints, strides: Ints, name: str | None = None
) -> Tensor:
    bounds = [integers(argument, "strided_slice: a bound or a stride") for argument in (starts, ends, strides)]
    return apply("strided_slice", x, *bounds, axes=[axis_of(x, axis, "strided_slice: an axis") for axis in axes])


@method
def narrow(input: Tensor, dim: int, start: Int, length: int) -> Tensor:
    dim, start = axis_of(input, dim, "narrow: 'dim'"), integer(start, "narrow: 'start'")
    if isinstance(start, int) and start < 0:
        return _window(input, {dim: (sizes_of(input)[dim] + start, length)}, "narrow")
    return _window(input, {dim: (start, length)}, "narrow")


def crop(x: Tensor, shape: Ints | None = None, offsets: Ints | None = None, name: str | None = None) -> Tensor:
    """In `shape`, -1 takes all from the offset on."""
    lengths = integer_list([-1] * x.ndim if shape is None else shape, "crop: 'shape'")
    starts = integer_list([0] * x.ndim if offsets is None else offsets, "crop: 'offsets'")
    if not x.ndim == len(lengths) == len(starts):
        raise OperandError(f"crop: the shape {x.shape} needs a size and an offset for each axis")
    ranges = {
        axis: (start, size - start if isinstance(length, int) and length == -1 else length)
        for axis, (start, length, size) in enumerate(zip(starts, lengths, sizes_of(x), strict=True))
    }
    return apply("assign", _window(x, ranges, "crop"))


def _window(x: Tensor, ranges: dict[int, tuple[Int, Int]], function: str) -> Tensor:
    """Unlike a slice, a (start, length) is not clamped to its axis."""
    for axis, (start, length) in ranges.items():
        size = x.shape[axis]
        if type(start) is int and type(length) is int and (min(start, length) < 0 or UNKNOWN < size < start + length):
            raise OperandError(f"{function}: {length} elements from {start} do not fit axis {axis} of {x.shape}")
    starts = [start for start, _ in ranges.values()]
    return slice(x, list(ranges), starts, [start + length for start, length in ranges.values()])


@method
def gather(
    x: Tensor, index: Int, axis: Int | None = None, name: str | None = None, *, dim: int | None = None
) -> Tensor:
    """An index of rank 0 drops the axis. Paddle also takes PyTorch's form, `gather(input, dim, index)`."""
    if dim is not None:
        if axis is not None:
            raise ArgumentTypeError("gather: takes 'axis' or 'dim', not both")
        return take_along_axis(x, as_tensor(index), dim, broadcast=False)
    if isinstance(index, int) and isinstance(axis, Tensor):
        return take_along_axis(x, axis, index, broadcast=False)
    return apply("gather", x, as_tensor(index), 0 if axis is None else integer(axis, "gather: 'axis'"))


@method
def index_select(x: Tensor, index: Int, axis: Int = 0, name: str | None = None) -> Tensor:
    """Paddle also takes PyTorch's form, `index_select(input, dim, index)`."""
    if isinstance(index, int) and isinstance(axis, Tensor):
        index, axis = axis, index
    return apply("index_select", x, as_tensor(index), axis=axis_of(x, axis, "index_select: 'axis'"))


@method
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """The last axis of `index` holds positions on the first axes of `x`."""
    return apply("gather_nd", x, index)


@method
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    return apply("index_sample", x, index)


@method
def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    axis = shared_axis(arr, indices, axis, "take_along_axis")
    if broadcast:
        arr, indices = _stretched(arr, indices, axis), _stretched(indices, arr, axis)
    return apply("take_along_axis", arr, indices, axis=axis)


def shared_axis(arr: Tensor, indices: Tensor, axis: int, function: str) -> int:
    if arr.ndim != indices.ndim:
        raise OperandError(f"{function}: the tensor {arr.shape} and its indices {indices.shape} differ in rank")
    return axis_of(arr, axis, f"{function}: 'axis'")


def _stretched(x: Tensor, other: Tensor, kept_axis: int) -> Tensor:
    """`x` broadcast against `other` on all axes but one."""
    target: list[Int] = [-1] * x.ndim
    for axis, (own, wanted) in enumerate(zip(x.shape, other.shape, strict=True)):
        if axis == kept_axis or wanted == 1 or own == wanted != UNKNOWN:
            continue
        if own == wanted:
            target[axis] = binary("maximum", sizes_of(x)[axis], sizes_of(other)[axis])
        elif wanted != UNKNOWN or own == 1:
            target[axis] = sizes_of(other)[axis]
    return x if all(type(size) is int and size == -1 for size in target) else expand(x, target)


@method
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """From the flattened tensor. An index out of range raises, or else `mode` is "wrap" or "clip"."""
    if mode not in ("raise", "wrap", "clip"):
        raise OperandError(f"take: 'mode' is {mode!r}, not one of 'raise', 'wrap', 'clip'")
    if mode == "wrap":
        index = binary("remainder", as_tensor(index, INT64), numel(x))
    elif mode == "clip":
        index = binary("maximum", binary("minimum", as_tensor(index, INT64), binary("subtract", numel(x), 1)), 0)
    return gather_nd(flatten(x), unsqueeze(index, -1))


@method
def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    return apply("masked_select", x, mask)


@method
def shard_index(input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Tensor:
    shard = {"index_num": index_num, "nshards": nshards, "shard_id": shard_id}
    return apply("shard_index", input, ignore_value=ignore_value, **shard)


def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    return apply("multiplex", list(inputs), index)


export_definitions(globals(), without=["shared_axis", "slice_and_drop"])
