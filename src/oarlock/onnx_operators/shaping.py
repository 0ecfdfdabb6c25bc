"""Operators that rearrange, repeat, join, cut or pad tensors."""

from collections.abc import Sequence

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Condition, Size, Value, choose, require, require_equal
from oarlock.ir.sizes import ceil_divide, maximum, minimum, product
from oarlock.ir.types import replace_size
from oarlock.onnx_operators.table import onnx_operator
from oarlock.operators.arguments import ANY_SIGN, Ints, Scalar, as_axes, as_axis, as_ints, as_sizes, require_one_of
from oarlock.operators.tensor import indexing, padding, shaping

# ONNX Runtime takes a slice that ends at one of these to the end of its axis, going backward too.
_OPEN_ENDS = (2**31 - 1, 2**63 - 1)


def distinct_axes(axes: Ints, rank: int) -> list[int]:
    found = as_axes(axes, rank)
    if len(set(found)) < len(found):
        raise OperandError(f"the axes {found} repeat")
    return found


@onnx_operator("Shape")
def shape_of(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return p.size_tensor(x.shape[start:end])


@onnx_operator("Size")
def size_of(x: Value) -> Value:
    return p.size_tensor(x.type.count)


@onnx_operator("Reshape")
def reshape(x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    sizes = as_sizes(shape, "shape")
    if not allowzero:
        sizes = [x.shape[axis] if size == 0 else size for axis, size in enumerate(sizes)]
    return shaping.reshape(x, sizes) if -1 in sizes else p.reshaped(x, sizes)


@onnx_operator("Flatten")
def flatten(x: Value, *, axis: int = 1) -> Value:
    cut = axis if axis == x.rank else as_axis(axis, x.rank)
    return p.reshaped(x, (product(x.shape[:cut]), product(x.shape[cut:])))


@onnx_operator("Squeeze")
def squeeze(x: Value, axes: Ints = ()) -> Value:
    if not (named := as_axes(axes, x.rank)):
        return shaping.squeeze(x)
    for axis in named:
        require_equal(x.shape[axis], 1, "only an axis of size 1 can be squeezed")
    return p.reshaped(x, [size for axis, size in enumerate(x.shape) if axis not in named])


@onnx_operator("Unsqueeze")
def unsqueeze(x: Value, axes: Ints) -> Value:
    given = as_ints(axes, "axes")
    return shaping.unsqueeze(x, sorted(distinct_axes(given, x.rank + len(given))))


@onnx_operator("Transpose")
def transpose(x: Value, *, perm: Sequence[int] | None = None) -> Value:
    return shaping.transpose(x, perm=range(x.rank)[::-1] if perm is None else perm)


@onnx_operator("Expand")
def expand(x: Value, shape: Value) -> Value:
    """Either side's size of 1 stretches."""

    def stretched(old: Size, new: Size) -> Size:
        if old in (1, new):
            return new
        cases = [Condition(old, "==", new), Condition(new, "==", 1), Condition(old, "==", 1)]
        return (old, old, new)[choose(cases, "sizes that are broadcast together must be equal, or 1")]

    sizes = as_sizes(shape, "shape", 0)
    olds, news = ((1,) * (max(x.rank, len(sizes)) - len(each)) + tuple(each) for each in (x.shape, sizes))
    return p.broadcast_to(x, list(map(stretched, olds, news)))


@onnx_operator("Tile")
def tile(x: Value, repeats: Value) -> Value:
    pairs = list(zip(as_sizes(repeats, "repeats", 0), x.shape, strict=True))
    if all(1 in pair for pair in pairs):
        return p.broadcast_to(x, list(map(product, pairs)))
    spaced = p.reshaped(x, [size for _, old in pairs for size in (1, old)])
    return p.reshaped(p.broadcast_to(spaced, [size for pair in pairs for size in pair]), list(map(product, pairs)))


@onnx_operator("Concat")
def concat(inputs: Sequence[Value], *, axis: int) -> Value:
    return p.concat(*inputs, axis=as_axis(axis, inputs[0].rank))


@onnx_operator("Split")
def split(x: Value, split: Ints = (), *, outputs: int, axis: int = 0, num_outputs: int | None = None) -> list[Value]:
    """With `num_outputs`, the last piece may be shorter."""
    sizes, whole = as_sizes(split, "split", 0), x.shape[as_axis(axis, x.rank)]
    if len(sizes) not in (0, outputs) or num_outputs not in (None, outputs):
        raise OperandError(f"there must be a piece for each of the {outputs} outputs")
    if not sizes and num_outputs is None:
        return indexing.split_with_num(x, axis, num=outputs)
    piece = ceil_divide(whole, outputs)
    sizes = sizes or [*[piece] * (outputs - 1), whole - piece * (outputs - 1)]
    for size in sizes:
        require(Condition(size, ">=", 0), "a piece cannot have a negative size")
    return indexing.split(x, sizes, axis)


@onnx_operator("Slice")
def slice_(x: Value, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None) -> Value:
    firsts, lasts = as_sizes(starts, "starts", ANY_SIGN), as_sizes(ends, "ends", ANY_SIGN)
    named = distinct_axes(range(len(firsts)) if axes is None else axes, x.rank)
    strides = [1] * len(firsts) if steps is None else as_ints(steps, "steps")
    for axis, start, end, step in zip(named, firsts, lasts, strides, strict=True):
        if step == 1:
            x = indexing.slice_(x, start, end, axes=[axis])
        else:
            # Unlike in Python, going backward from before the axis starts at its first element.
            start = maximum(start, minimum(-x.shape[axis], -1)) if step < 0 and start != -1 else start
            end = ANY_SIGN if step < 0 and end in _OPEN_ENDS else end
            x = indexing.strided_slice(x, start, end, step, axes=[axis])
    return x


@onnx_operator("Pad")
def pad(x: Value, pads: Ints, value: Scalar = 0.0, axes: Ints | None = None, *, mode: str = "constant") -> Value:
    require_one_of(mode, ("constant", "reflect", "edge", "wrap"), "mode")
    named, amounts = distinct_axes(range(x.rank) if axes is None else axes, x.rank), as_sizes(pads, "pads", ANY_SIGN)
    pairs = dict(zip(named, zip(amounts[: len(named)], amounts[len(named) :], strict=True), strict=True))
    by_axis = [amount for axis in range(x.rank) for amount in pairs.get(axis, (0, 0))]
    cuts = [minimum(amount, 0) for amount in by_axis]
    if mode == "constant":
        # A cut may reach into what the other end adds.
        return padding.pad(_bordered(x, value, [maximum(amount, 0) for amount in by_axis]), paddings=cuts)
    x = padding.pad(x, paddings=cuts)
    for axis, pair in pairs.items():
        size, (before, after) = x.shape[axis], (maximum(amount, 0) for amount in pair)
        if (before, after) != (0, 0):
            places = p.subtract(p.iota(length=before + size + after), before)
            x = p.gather(x, _border_sources(places, size, mode), axis=axis, wrap=False)
    return x


def _bordered(x: Value, value: Scalar, amounts: Sequence[Size]) -> Value:
    if isinstance(value, Value) and value.data is not None:
        # Paddle's operator would round an int64 through a float.
        return p.pad(x, before=tuple(amounts[::2]), after=tuple(amounts[1::2]), value=value.data.item())
    return padding.pad(x, value, paddings=amounts)


def _border_sources(places: Value, size: Size, mode: str) -> Value:
    if mode == "reflect":
        return p.subtract(size - 1, p.absolute(p.subtract(p.remainder(places, maximum(2 * size - 2, 1)), size - 1)))
    return p.clamp(places, 0, size - 1) if mode == "edge" else p.remainder(places, maximum(size, 1))


@onnx_operator("DepthToSpace")
def depth_to_space(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    require_one_of(mode, ("DCR", "CRD"), "mode")
    batch, channels, height, width = x.shape
    depth, block = channels // blocksize**2, (blocksize, blocksize)
    parts, perm = ((*block, depth), (0, 3, 4, 1, 5, 2)) if mode == "DCR" else ((depth, *block), (0, 1, 4, 2, 5, 3))
    moved = p.permuted(p.reshaped(x, (batch, *parts, height, width)), perm)
    return p.reshaped(moved, (batch, depth, height * blocksize, width * blocksize))


@onnx_operator("SpaceToDepth")
def space_to_depth(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    require_one_of(mode, ("DCR", "CRD"), "mode")
    batch, channels, height, width = x.shape
    rows, columns = height // blocksize, width // blocksize
    blocks = p.reshaped(x, (batch, channels, rows, blocksize, columns, blocksize))
    moved = p.permuted(blocks, (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4))
    return p.reshaped(moved, (batch, channels * blocksize**2, rows, columns))


def without_axis(x: Value, axis: int) -> Value:
    return p.reshaped(x, replace_size(x.shape, axis))
