"""Primitives that slide a window over images. Images are [batch, height, width, channels].

A window's attributes are its `strides`, its `dilations`, the `padding` before the first row and column, and
the output's height and width (`size`). Whatever it covers outside the image counts as absent.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from oarlock.errors import OperandError
from oarlock.ir import Array, Condition, DType, Node, Shape, Size, TensorType, Value, require, require_equal
from oarlock.ir.sizes import maximum, proved_at_least
from oarlock.ir.types import BYTES, INT32, is_float
from oarlock.primitives.movement import pad
from oarlock.primitives.primitive import Primitive, common_dtype
from oarlock.primitives.reductions import COMBINERS

Pair = tuple[int, int]

# A depthwise convolution up to this size is summed tap by tap; as matrix products it would be slow.
_MOST_LOOPED_TAPS = 128

# A search for a pool's padding ends here.
_WIDEST_PADDING = 1024


def _check_window(
    name: str, x: TensorType, strides: Pair, dilations: Pair, size: tuple[Size, Size], integers: Sequence[DType] = ()
) -> None:
    if x.rank != 4 or not (is_float(x.dtype) or x.dtype in integers):
        kinds = " or ".join(["floating-point", *map(str, integers)])
        raise OperandError(f"{name}: the input must be {kinds} images of rank 4, not {x}")
    if min(*strides, *dilations) < 1:
        raise OperandError(f"{name}: strides {list(strides)} and dilations {list(dilations)} must be positive")
    for extent in size:
        require(Condition(extent, ">=", 0), f"{name}: the window must fit the padded input")


def taps_in(
    x: Array, window: Pair, strides: Pair, dilations: Pair, padding: Pair, size: Pair
) -> Iterator[tuple[Pair, tuple[slice, ...], Array]]:
    """For each position in the window: the outputs where it is inside the image, and what it sees there."""
    for tap in np.ndindex(*window):
        outputs, inputs = [slice(None)], [slice(None)]
        for axis in range(2):
            stride, shift = strides[axis], tap[axis] * dilations[axis] - padding[axis]
            first = max(0, -(shift // stride))
            count = max(0, min(size[axis], -((shift - x.shape[axis + 1]) // stride)) - first)
            start = first * stride + shift
            outputs.append(slice(first, first + count))
            inputs.append(slice(start, start + count * stride, stride))
        yield (tap[0], tap[1]), tuple(outputs), x[tuple(inputs)]


def _conv_type(
    x: TensorType,
    weight: TensorType,
    *,
    strides: Pair,
    dilations: Pair,
    padding: tuple[Size, Size],
    size: tuple[Size, Size],
    groups: int,
) -> TensorType:
    _check_window("conv", x, strides, dilations, size)
    if weight.rank != 4 or groups < 1 or weight.shape[3] % groups != 0:
        raise OperandError(f"conv: the weight {weight} does not divide into {groups} groups")
    require_equal(x.shape[3], weight.shape[2] * groups, "conv: the input must have the weight's channels")
    return TensorType(common_dtype("conv", x, weight), (x.shape[0], *size, weight.shape[3]))


def _conv(x: Array, weight: Array, *, groups: int, size: Pair, **geometry: Any) -> Array:
    rows, columns, depth, channels = weight.shape
    wide = np.promote_types(x.dtype, np.float32)
    filters = weight.astype(wide, copy=False).reshape(rows, columns, depth, groups, channels // groups)
    images = x.astype(wide, copy=False)
    if depth == 1 and groups > 1 and rows * columns <= _MOST_LOOPED_TAPS:
        result = np.zeros((len(x), *size, groups, channels // groups), wide)
        for tap, outputs, seen in taps_in(images, (rows, columns), size=size, **geometry):
            result[outputs] += seen[..., None] * filters[tap][0]
    else:
        result = _multiply_patches(_patches(images, (rows, columns), groups, size=size, **geometry), filters)
    return result.reshape(len(x), *size, channels).astype(x.dtype, copy=False)


def _patches(x: Array, window: Pair, groups: int, strides: Pair, dilations: Pair, padding: Pair, size: Pair) -> Array:
    """A view of the padded images as [group, batch, row, column, tap row, tap column, channel of the group]."""
    reach = [max((size[i] - 1) * strides[i] + (window[i] - 1) * dilations[i] + 1, 0) for i in range(2)]
    if padding != (0, 0) or reach[0] > x.shape[1] or reach[1] > x.shape[2]:
        padded = np.zeros_like(x, shape=(len(x), *reach, x.shape[3]))
        for _, places, seen in taps_in(x, (1, 1), (1, 1), (1, 1), padding, (reach[0], reach[1])):
            padded[places] = seen
        x = padded
    depth, (image, row, column, channel) = x.shape[3] // groups, x.strides
    steps = (row * strides[0], column * strides[1], row * dilations[0], column * dilations[1])
    return as_strided(x, (groups, len(x), *size, *window, depth), (depth * channel, image, *steps, channel))


def _multiply_patches(patches: Array, filters: Array) -> Array:
    """One matrix product. Axes are taken in the order in which they lie in memory, so the filters are not copied."""
    taps = sorted(range(3), key=lambda axis: -filters.strides[axis])
    pixels = sorted(range(3), key=lambda axis: -patches.strides[1 + axis])
    groups, width = filters.shape[3:]
    length, count = math.prod(filters.shape[:3]), math.prod(patches.shape[1:4])
    weights = filters.transpose(3, 4, *taps).reshape(groups, width, length)
    pixel_axes, tap_axes = [1 + axis for axis in pixels], [4 + axis for axis in taps]
    # The copy of the patches is fastest with its longest axis innermost.
    if patches.shape[pixel_axes[-1]] >= patches.shape[tap_axes[-1]]:
        matrix = patches.transpose(0, *tap_axes, *pixel_axes).reshape(groups, length, count)
    else:
        matrix = patches.transpose(0, *pixel_axes, *tap_axes).reshape(groups, count, length).swapaxes(1, 2)
    result = (weights @ matrix).reshape(groups, width, *(patches.shape[axis] for axis in pixel_axes))
    return np.asarray(result.transpose(*(2 + pixels.index(axis) for axis in range(3)), 0, 1))


# The weight is [rows, columns, input channels of a group, output channels].
conv = Primitive("conv", _conv_type, _conv)


def _pool_type(
    x: TensorType,
    *,
    kind: str,
    window: Pair,
    strides: Pair,
    dilations: Pair,
    padding: tuple[Size, Size],
    size: tuple[Size, Size],
) -> TensorType:
    _check_window("pool", x, strides, dilations, size, BYTES if kind == "max" else (INT32,))
    if min(window) < 1:
        raise OperandError(f"pool: the window {list(window)} must be positive")
    return x.with_shape((x.shape[0], *size, x.shape[3]))


def _pool(x: Array, *, kind: str, size: Pair, **geometry: Any) -> Array:
    lowest = -np.inf if is_float(x.dtype) else np.iinfo(x.dtype).min
    result = np.full((len(x), *size, x.shape[3]), lowest if kind == "max" else 0, x.dtype)
    for _, outputs, seen in taps_in(x, size=size, **geometry):
        COMBINERS[kind](result[outputs], seen, out=result[outputs])
    return result


# `kind` is "sum" or "max". Besides floats, a sum takes int32, and a maximum int8 and uint8.
pool = Primitive("pool", _pool_type, _pool)


def is_depthwise(node: Node) -> bool:
    """Only convolutions have groups, those of integers too."""
    return "groups" in node.attrs and node.inputs[1].shape[2:] == (1, node.attrs["groups"]) != (1, 1)


def is_pointwise(conv: Node) -> bool:
    """Whether each pixel of the result comes from the same pixel of the input alone."""
    (x, weight), attrs = conv.inputs, conv.attrs
    return weight.shape[:2] == attrs["strides"] == (1, 1) and (attrs["padding"], attrs["size"]) == (
        (0, 0),
        x.shape[1:3],
    )


def last_tap(window: Sequence[Size], attrs: Mapping[str, Any], axis: int) -> Size:
    """The furthest row or column of the image that a window reaches."""
    start: Size = (attrs["size"][axis] - 1) * attrs["strides"][axis] - attrs["padding"][axis]
    reach: Size = (window[axis] - 1) * attrs["dilations"][axis]
    return start + reach


def with_padding(x: Value, attrs: Mapping[str, Any], value: float) -> Value:
    """The image with a border of `value` wherever the `window` among the attributes reaches beyond it."""
    after = (maximum(last_tap(attrs["window"], attrs, axis) + 1 - x.shape[axis + 1], 0) for axis in range(2))
    return pad(x, before=(0, *attrs["padding"], 0), after=(0, *after, 0), value=value)


def reads_padding(shape: Shape, window: Sequence[Size], attrs: Mapping[str, Any]) -> bool:
    """False only where the window is proved to stay inside an image of this shape."""
    return not all(
        attrs["padding"][axis] == 0 and proved_at_least(shape[axis + 1], last_tap(window, attrs, axis) + 1)
        for axis in range(2)
    )


def always_sees_image(node: Node) -> bool:
    """True only where a pool's size shows that it pads either end by less than its window."""

    def sees(extent: Size, window: int, stride: int, before: Size, size: Size) -> bool:
        counts = ((extent + before + after - window) // stride + 1 for after in range(min(window, _WIDEST_PADDING)))
        fits = any(size == maximum(count, 1) or proved_at_least(count, size) for count in counts)
        return fits and extent != 0 and proved_at_least(before, 0) and proved_at_least(window, before + 1)

    axes = (node.attrs[name] for name in ("window", "strides", "padding", "size"))
    return node.attrs["dilations"] == (1, 1) and all(map(sees, node.inputs[0].shape[1:3], *axes))
