"""The gradients of convolution and pooling."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Value
from oarlock.ir.sizes import maximum
from oarlock.primitives.windows import last_tap


def conv_input(g: Value, y: Value, x: Value, weight: Value, *, groups: int, size: Any, **geometry: Any) -> Value:
    return p.conv_transpose(g, p.swap_axes(weight, 2, 3), size=(x.shape[1], x.shape[2]), groups=groups, **geometry)


def conv_weight(g: Value, y: Value, x: Value, weight: Value, *, groups: int, **geometry: Any) -> Value:
    """A convolution of the input by the gradient, in which batch and channels trade places, as do the strides."""
    batch, height, width, _ = x.shape
    rows, columns, depth, _ = weight.shape
    grouped = p.permuted(p.reshaped(x, (batch, height, width, groups, depth)), (4, 1, 2, 3, 0))
    result = p.conv(
        p.reshaped(grouped, (depth, height, width, groups * batch)),
        p.permuted(g, (1, 2, 0, 3)),
        strides=geometry["dilations"],
        dilations=geometry["strides"],
        padding=geometry["padding"],
        size=(rows, columns),
        groups=groups,
    )
    return p.permuted(result, (1, 2, 0, 3))


def pool_input(g: Value, y: Value, x: Value, *, kind: str, window: tuple[int, int], **geometry: Any) -> Value:
    """Of equal maxima in a window, the first gets the gradient."""
    before = (0, *geometry["padding"], 0)
    after = (0, *(maximum(last_tap(window, geometry, axis) + 1 - x.shape[axis + 1], 0) for axis in range(2)), 0)
    padded = p.pad(x, before=before, after=after, value=-np.inf) if any(before + after) else x
    total, unclaimed = p.zeros_like(padded), g
    for tap in _taps(window, geometry):
        share = g
        if kind == "max":
            wins = p.equal(p.strided_slice(padded, shape=g.shape, **tap), y)
            share, unclaimed = p.where(wins, unclaimed, 0), p.where(wins, 0, unclaimed)
        total = p.update_slice(total, p.add(p.strided_slice(total, shape=g.shape, **tap), share), **tap)
    return p.strided_slice(total, starts=before, steps=(1, 1, 1, 1), shape=x.shape)


def _taps(window: tuple[int, int], geometry: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The slice of the padded image that each position in the window sees."""
    for tap in np.ndindex(*window):
        starts = (position * dilation for position, dilation in zip(tap, geometry["dilations"], strict=True))
        yield {"starts": (0, *starts, 0), "steps": (1, *geometry["strides"], 1)}
