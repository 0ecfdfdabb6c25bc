"""Primitives that give a copy of a tensor with some elements replaced: the counterparts of slice and gather."""

from typing import Any

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Array, Shape, TensorType, require_equal
from oarlock.primitives.movement import checked_indices, gather, strided_slice
from oarlock.primitives.primitive import Primitive, common_dtype
from oarlock.primitives.reductions import COMBINERS


def _update_slice_type(x: TensorType, update: TensorType, *, starts: Shape, steps: tuple[int, ...]) -> TensorType:
    common_dtype("update_slice", x, update)
    strided_slice.infer(x, starts=starts, steps=steps, shape=update.shape)
    return x


def _update_slice(x: Array, update: Array, *, starts: tuple[int, ...], steps: tuple[int, ...]) -> Array:
    result = x.copy(order="K")
    strided_slice.kernel(result, starts=starts, steps=steps, shape=update.shape)[...] = update
    return result


update_slice = Primitive("update_slice", _update_slice_type, _update_slice)


def _scatter_type(
    x: TensorType, indices: TensorType, updates: TensorType, *, axis: int, wrap: bool, kind: str
) -> TensorType:
    common_dtype("scatter", x, updates)
    picked = gather.infer(x, indices, axis=axis, wrap=wrap)
    if picked.rank != updates.rank:
        raise OperandError(f"scatter: the updates must be {picked}, not {updates}")
    for wanted, given in zip(picked.shape, updates.shape, strict=True):
        require_equal(wanted, given, "scatter: the updates must have the shape of what they replace")
    return x


def _scatter(x: Array, indices: Array, updates: Array, *, axis: int, wrap: bool, kind: str) -> Array:
    result = x.copy()
    places: Any = (slice(None),) * axis + (checked_indices(indices, x.shape[axis], wrap),)
    if kind == "set":
        result[places] = updates
    else:
        np.ufunc.at(COMBINERS[kind], result, places, updates)
    return result


# The updates have the shape of `gather(x, indices)`. `kind` is "set", where the last of repeated indices wins, or
# a kind of `reduce`, which combines them all with the old element.
scatter = Primitive("scatter", _scatter_type, _scatter)
