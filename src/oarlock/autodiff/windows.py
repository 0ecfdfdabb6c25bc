"""The gradients of convolution and pooling, and the gradients of those."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Value
from oarlock.primitives.windows import with_padding


def conv_input(g: Value, y: Value, x: Value, weight: Value, *, size: Any, **geometry: Any) -> Value:
    return p.conv_transpose(g, p.swap_axes(weight, 2, 3), size=(x.shape[1], x.shape[2]), **geometry)


def conv_weight(g: Value, y: Value, x: Value, weight: Value, *, size: Any, **geometry: Any) -> Value:
    return p.filter_gradient(x, g, window=weight.shape[:2], **geometry)


def pool_input(g: Value, y: Value, x: Value, *, kind: str, size: Any, **geometry: Any) -> Value:
    return p.pool_gradient(g, *((x, y) if kind == "max" else ()), extent=x.shape[1:3], **geometry)


def filter_gradient_input(h: Value, y: Value, x: Value, g: Value, *, window: Any, **geometry: Any) -> Value:
    return conv_input(g, y, x, h, size=None, **geometry)


def filter_gradient_gradient(h: Value, y: Value, x: Value, g: Value, *, window: Any, **geometry: Any) -> Value:
    return p.conv(x, h, size=g.shape[1:3], **geometry)


def pool_gradient_gradient(h: Value, result: Value, g: Value, *maxima: Value, extent: Any, **geometry: Any) -> Value:
    geometry["size"] = g.shape[1:3]
    if not maxima:
        return p.pool(h, kind="sum", **geometry)
    (x, y), picked = maxima, p.zeros_like(g)
    # Backwards, so that the first of equal maxima has the last word.
    for seen, share in reversed(list(zip(_taps(x, np.nan, geometry), _taps(h, 0, geometry), strict=True))):
        picked = p.where(p.equal(seen, y), share, picked)
    return picked


def _taps(x: Value, border: float, geometry: Mapping[str, Any]) -> Iterator[Value]:
    """What each position in the window sees."""
    padded = with_padding(x, geometry, border)
    steps, shape = (1, *geometry["strides"], 1), (x.shape[0], *geometry["size"], x.shape[3])
    for tap in np.ndindex(*geometry["window"]):
        starts = (position * dilation for position, dilation in zip(tap, geometry["dilations"], strict=True))
        yield p.strided_slice(padded, starts=(0, *starts, 0), steps=steps, shape=shape)
