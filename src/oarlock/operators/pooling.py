"""Two-dimensional pooling: by window, global and adaptive."""

import math
from collections.abc import Sequence

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Condition, Size, Value, require
from oarlock.ir.sizes import ceil_divide, maximum, proved_at_least
from oarlock.ir.types import INT32
from oarlock.operators.arguments import Ints, as_pair, require_one_of
from oarlock.operators.images import from_channels_last, resolve_padding, to_channels_last
from oarlock.operators.operator import operator

# What Paddle answers for a window that lies wholly outside the image.
_MAX_OF_NOTHING = float(np.finfo(np.float32).min)


@operator()
def pool2d(
    x: Value,
    kernel_size: Ints,
    *,
    pooling_type: str,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
) -> Value:
    require_one_of(pooling_type, ("avg", "max"), "pooling_type")
    x = to_channels_last(x, data_format)
    window = (1, 1) if global_pooling else as_pair(kernel_size, "kernel_size")
    if (global_pooling or adaptive) and window == (1, 1):
        result = p.mean(x, (1, 2)) if pooling_type == "avg" else p.reduce(x, kind="max", axes=(1, 2))
    elif adaptive:
        result = _adapt_axis(_adapt_axis(x, 1, window[0], pooling_type), 2, window[1], pooling_type)
    else:
        steps = as_pair(strides, "strides")
        pads = resolve_padding(paddings, padding_algorithm, x.shape[1:3], window, steps)
        result = _slide(x, window, steps, pads, pooling_type, ceil_mode, exclusive)
    return from_channels_last(result, data_format)


@operator()
def max_pool2d_with_index(
    x: Value,
    *,
    kernel_size: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    global_pooling: bool = False,
    adaptive: bool = False,
    ceil_mode: bool = False,
) -> list[Value]:
    """The maxima, and the position of each in its flattened image. Of equal ones, it is the first."""
    maxima = pool2d(
        x,
        kernel_size,
        pooling_type="max",
        strides=strides,
        paddings=paddings,
        ceil_mode=ceil_mode,
        global_pooling=global_pooling,
        adaptive=adaptive,
    )
    tables = []
    for axis, (extent, count) in enumerate(zip(x.shape[2:], maxima.shape[2:], strict=True)):
        if global_pooling or adaptive:
            starts, ends, length = _bins(extent, 1 if global_pooling else kernel_size[axis])
        else:
            length = kernel_size[axis]
            starts = p.subtract(p.multiply(p.reshaped(p.iota(length=count), (count, 1)), strides[axis]), paddings[axis])
            ends = p.add(starts, length)
        # A position outside the window or the image repeats one inside, which changes nothing.
        table = p.clamp(p.minimum(p.add(starts, p.iota(length=length)), p.subtract(ends, 1)), 0, extent - 1)
        tables.append(p.reshaped(table, (1, count, 1, length) if axis else (count, 1, length, 1)))
    windows = p.add(p.multiply(tables[0], x.shape[3]), tables[1])
    windows = p.reshaped(windows, (*maxima.shape[2:], windows.shape[2] * windows.shape[3]))
    pixels = x.shape[2] * x.shape[3]
    members = p.gather(p.reshaped(x, (*x.shape[:2], pixels)), windows, axis=2, wrap=False)
    winners = p.where(p.less(members, p.reshaped(maxima, (*maxima.shape, 1))), pixels, windows)
    return [maxima, p.converted(p.reshaped(p.reduce(winners, kind="min", axes=(4,)), maxima.shape), INT32)]


def _slide(
    x: Value,
    window: tuple[int, int],
    strides: tuple[int, int],
    pads: Sequence[tuple[Size, Size]],
    pooling_type: str,
    ceil_mode: bool,
    exclusive: bool,
) -> Value:
    size = [
        _output_size(x.shape[axis + 1] + sum(pads[axis]) - window[axis], strides[axis], ceil_mode) for axis in range(2)
    ]
    pooled = p.pool(
        x,
        kind="sum" if pooling_type == "avg" else "max",
        window=window,
        strides=strides,
        dilations=(1, 1),
        padding=(pads[0][0], pads[1][0]),
        size=tuple(size),
    )
    if pooling_type == "max":
        may_miss_image = ceil_mode or any(proved_at_least(pad, window[axis]) for axis in range(2) for pad in pads[axis])
        return p.maximum(pooled, _MAX_OF_NOTHING) if may_miss_image else pooled
    counts = [
        _covered(x.shape[axis + 1], size[axis], window[axis], strides[axis], pads[axis][0], exclusive)
        for axis in range(2)
    ]
    area = p.multiply(p.along_axis(counts[0], 1, 4), p.along_axis(counts[1], 2, 4))
    return p.multiply(pooled, p.divide(1, p.converted(area, x.dtype)))


def _output_size(slack: Size, stride: int, ceil_mode: bool) -> Size:
    # Paddle's division truncates, so a window that overhangs by less than a stride still gives one output.
    slack = slack + (stride - 1) * ceil_mode
    require(Condition(slack + stride, ">=", 1), "the pooling window must fit the padded input")
    return maximum(slack // stride + 1, 1)


def _covered(extent: Size, count: Size, window: int, stride: int, before: Size, exclusive: bool) -> Value:
    """How many positions each window averages over, along one axis."""
    low, high = (0, extent) if exclusive else (-before, extent + before)
    if low == -before and proved_at_least(high, (count - 1) * stride - before + window):
        return p.size_tensor([window])
    starts = p.subtract(p.multiply(p.iota(length=count), stride), before)
    return p.subtract(p.minimum(p.add(starts, window), high), p.maximum(starts, low))


def _bins(extent: Size, count: int) -> tuple[Value, Value, Size]:
    """Columns of starts and ends, and a bound on the length: floor(i * extent / count) to the ceiling of the next."""
    require(Condition(count, ">=", 1), "an adaptive pool needs at least one bin")
    longest = extent // count if extent % count == 0 else ceil_divide(extent, count) + 1
    bins = p.reshaped(p.iota(length=count), (count, 1))
    starts = p.floor_divide(p.multiply(bins, extent), count)
    ends = p.floor_divide(p.add(p.multiply(bins, extent), extent + count - 1), count)
    return starts, ends, longest


def _adapt_axis(x: Value, axis: int, count: int, pooling_type: str) -> Value:
    """Pools one axis into `count` bins."""
    extent = x.shape[axis]
    starts, ends, longest = _bins(extent, count)
    positions = p.add(starts, p.iota(length=longest))
    members = p.gather(x, p.minimum(positions, extent - 1), axis=axis, wrap=False)

    def lay_out(table: Value) -> Value:
        return p.reshaped(table, (1,) * axis + table.shape + (1,) * (3 - axis))

    inside = p.where(lay_out(p.less(positions, ends)), members, 0 if pooling_type == "avg" else -math.inf)
    pooled = p.reduce(inside, kind="sum" if pooling_type == "avg" else "max", axes=(axis + 1,))
    if pooling_type == "avg":
        pooled = p.divide(pooled, lay_out(p.converted(p.subtract(ends, starts), x.dtype)))
    return p.reshaped(pooled, (*x.shape[:axis], count, *x.shape[axis + 1 :]))
