"""The gradients of windows that no other primitive computes well. The attributes are those of `windows.py`."""

from typing import Any

import numpy as np

from oarlock.ir import Array, Size, TensorType
from oarlock.primitives.primitive import Primitive, common_dtype
from oarlock.primitives.windows import Pair, conv, taps_in


def _filter_type(x: TensorType, g: TensorType, *, window: tuple[Size, Size], groups: int, **_: Any) -> TensorType:
    return TensorType(common_dtype("filter_gradient", x, g), (*window, x.shape[3] // groups, g.shape[3]))


def _filter_gradient(
    x: Array, g: Array, *, window: Pair, groups: int, strides: Pair, dilations: Pair, padding: Pair
) -> Array:
    batch, height, width, channels = x.shape
    if channels == groups == g.shape[3]:
        result = np.zeros((*window, 1, channels), x.dtype)
        for tap, outputs, seen in taps_in(x, window, strides, dilations, padding, g.shape[1:3]):
            result[tap] = np.add.reduce(seen * g[outputs], (0, 1, 2), np.float64)
        return result
    # A convolution of the input by the gradient, in which batch and channels trade places, as do the strides.
    depth = channels // groups
    grouped = x.reshape(batch, height, width, groups, depth).transpose(4, 1, 2, 3, 0)
    images, filters = grouped.reshape(depth, height, width, groups * batch), g.transpose(1, 2, 0, 3)
    geometry = {"strides": dilations, "dilations": strides, "padding": padding, "size": window}
    return conv.compute(images, filters, groups=groups, **geometry).transpose(1, 2, 0, 3)


# From a convolution's input and the gradient of its result, to the gradient of its weight.
filter_gradient = Primitive("filter_gradient", _filter_type, _filter_gradient)


def _pool_type(g: TensorType, *maxima: TensorType, extent: tuple[Size, Size], **_: Any) -> TensorType:
    return g.with_shape((g.shape[0], *extent, g.shape[3]))


def _pool_gradient(g: Array, *maxima: Array, extent: Pair, **geometry: Any) -> Array:
    total, unclaimed = np.zeros((len(g), *extent, g.shape[3]), g.dtype), g.copy("K")
    if not maxima:
        for _, outputs, share in taps_in(total, size=g.shape[1:3], **geometry):
            share += g[outputs]
        return total
    x, y = maxima
    views = (taps_in(image, size=g.shape[1:3], **geometry) for image in (total, x))
    for (_, outputs, share), (_, _, seen) in zip(*views, strict=True):
        wins = seen == y[outputs]
        np.add(share, unclaimed[outputs], out=share, where=wins)
        unclaimed[outputs][wins] = 0
    return total


# Spreads each element of its first operand over its window, in an image of that `extent`. Given a maximum's input and
# result too, it hands each to the first tap that holds the maximum.
pool_gradient = Primitive("pool_gradient", _pool_type, _pool_gradient)
