"""The gradients of convolution and pooling."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from oarlock import primitives as p
from oarlock.errors import UnsupportedError
from oarlock.ir import Size, Value
from oarlock.ir.sizes import maximum, product
from oarlock.ir.types import static_shape
from oarlock.primitives.windows import last_tap


def conv_input(g: Value, y: Value, x: Value, weight: Value, *, groups: int, size: Any, **geometry: Any) -> Value:
    return p.conv_transpose(g, p.swap_axes(weight, 2, 3), size=(x.shape[1], x.shape[2]), groups=groups, **geometry)


def conv_weight(g: Value, y: Value, x: Value, weight: Value, *, groups: int, **geometry: Any) -> Value:
    rows, columns, depth, channels = weight.shape
    pixels = product(g.shape[:3])
    padded = _padded(x, (rows, columns), geometry, 0)
    seen = [
        p.strided_slice(padded, shape=(*g.shape[:3], x.shape[3]), **tap) for tap in _taps((rows, columns), geometry)
    ]
    patches = p.concat(*[p.reshaped(tap, (*g.shape[:3], groups, depth)) for tap in seen], axis=4)
    inputs = p.permuted(p.reshaped(patches, (pixels, groups, rows * columns * depth)), (1, 2, 0))
    outputs = p.swap_axes(p.reshaped(g, (pixels, groups, channels // groups)), 0, 1)
    return p.swap_axes(p.matmul(inputs, outputs), 0, 1)


def pool_input(g: Value, y: Value, x: Value, *, kind: str, window: tuple[int, int], **geometry: Any) -> Value:
    """Of equal maxima in a window, the first gets the gradient."""
    padded = _padded(x, window, geometry, -np.inf)
    total, unclaimed = p.zeros_like(padded), g
    for tap in _taps(window, geometry):
        share = g
        if kind == "max":
            wins = p.equal(p.strided_slice(padded, shape=g.shape, **tap), y)
            share, unclaimed = p.where(wins, unclaimed, 0), p.where(wins, 0, unclaimed)
        total = p.update_slice(total, p.add(p.strided_slice(total, shape=g.shape, **tap), share), **tap)
    return p.strided_slice(total, starts=(0, *geometry["padding"], 0), steps=(1, 1, 1, 1), shape=x.shape)


def _padded(x: Value, window: Sequence[Size], geometry: Mapping[str, Any], value: float) -> Value:
    before = (0, *geometry["padding"], 0)
    after = (0, *(maximum(last_tap(window, geometry, axis) + 1 - x.shape[axis + 1], 0) for axis in range(2)), 0)
    return p.pad(x, before=before, after=after, value=value) if any(before + after) else x


def _taps(window: Sequence[Size], geometry: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The slice of the padded image that each position in the window sees."""
    extents = static_shape(window)
    if extents is None:
        raise UnsupportedError("a convolution whose filter has no constant size has no gradient")
    for tap in np.ndindex(*extents):
        starts = (position * dilation for position, dilation in zip(tap, geometry["dilations"], strict=True))
        yield {"starts": (0, *starts, 0), "steps": (1, *geometry["strides"], 1)}
