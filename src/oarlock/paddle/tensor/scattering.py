"""Functions that give a copy of a tensor with some of its elements replaced."""

from collections.abc import Sequence
from typing import Any

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import BOOL, INT64, UNKNOWN
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.elementwise import binary
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import sizes_of
from oarlock.paddle.tensor.gathering import gather, shared_axis
from oarlock.paddle.tensor.integer_arguments import Int, Ints, axis_of, integers
from oarlock.paddle.tensor.reshaping import expand, expand_as, flatten


@method
def scatter(x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None) -> Tensor:
    """Replaces rows: each by its last update, or without `overwrite` by the sum of its updates."""
    if not isinstance(index, Tensor):
        raise ArgumentTypeError(f"scatter: 'index' must be a tensor, not {index!r}; for an axis, use put_along_axis")
    return apply("scatter", x, index, updates, overwrite=bool(overwrite))


@method
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    return apply("scatter_nd_add", x, index, updates)


@method
def scatter_nd(index: Tensor, updates: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    return scatter_nd_add(expand(as_tensor(0, updates._dtype), shape), index, updates)


@method
def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Tensor | float,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    axis, values = shared_axis(arr, indices, axis, "put_along_axis"), as_tensor(values, arr._dtype)
    if broadcast:
        target = sizes_of(arr)
        target[axis] = -1
        indices = expand(indices, target)
    if broadcast or values.ndim == 0:
        values = expand_as(values, indices)
    return apply("put_along_axis", arr, indices, values, axis=axis, reduce=reduce, include_self=include_self)


@method
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return put_along_axis(input, index, src, dim, "add", broadcast=False)


@method
def index_add(x: Tensor, index: Int, axis: Int, value: Tensor, alpha: float = 1, name: str | None = None) -> Tensor:
    """Paddle also takes PyTorch's form, `index_add(input, dim, index, source)`."""
    if isinstance(index, int) and isinstance(axis, Tensor):
        index, axis = axis, index
    value = value if alpha == 1 else binary("multiply", value, alpha)
    return apply("index_add", x, index, value, axis=axis_of(x, axis, "index_add: 'axis'"))


@method
def index_put(
    x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool = False, name: str | None = None
) -> Tensor:
    """`indices` holds an integer tensor or a mask for each of the leading axes."""
    if not isinstance(indices, list | tuple):
        raise ArgumentTypeError(f"index_put: 'indices' must be a list or a tuple, not {type(indices).__name__}")
    return apply("index_put", x, list(map(as_tensor, indices)), as_tensor(value, x._dtype), accumulate=accumulate)


def _assigned(x: Tensor, axis: int, index: Int, value: Any) -> Tensor:
    copy = apply("assign", x)
    copy[(slice(None),) * axis + (index,)] = value
    return copy


@method
def index_fill(x: Tensor, index: Tensor, axis: int, value: Tensor | float, name: str | None = None) -> Tensor:
    return _assigned(x, axis_of(x, axis, "index_fill: 'axis'"), index, value)


@method
def select_scatter(x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None) -> Tensor:
    return _assigned(x, axis_of(x, axis, "select_scatter: 'axis'"), index, values)


@method
def slice_scatter(
    x: Tensor, value: Tensor, axes: Sequence[int], starts: Ints, ends: Ints, strides: Ints, name: str | None = None
) -> Tensor:
    bounds = [integers(argument, "slice_scatter: a bound or a stride") for argument in (starts, ends, strides)]
    attrs = {"axes": [axis_of(x, axis, "slice_scatter: an axis") for axis in axes], "decrease_axes": []}
    return apply("set_value_with_tensor", x, as_tensor(value, x._dtype), *bounds, **attrs, none_axes=[])


@method
def masked_fill(x: Tensor, mask: Tensor, value: Tensor | float, name: str | None = None) -> Tensor:
    return apply("masked_fill", x, as_tensor(mask, BOOL), as_tensor(value, x._dtype))


@method
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """The elements of `value`, in order, go where the mask is true."""
    if value._dtype != x._dtype:
        raise OperandError(f"masked_scatter: {x._type} cannot take the elements of {value._type}")
    if x.size == 0 or (value.size == 0 and x.size != UNKNOWN and not mask.any()):
        return apply("assign", x)
    mask = expand_as(mask, x)
    chosen = as_tensor(flatten(mask), INT64)
    sources = binary("multiply", binary("subtract", chosen.cumsum(0), 1), chosen)
    return apply("where", mask, gather(flatten(value), sources).reshape(sizes_of(x)), x)


scatter_ = in_place(scatter)
put_along_axis_ = in_place(put_along_axis)
index_add_ = in_place(index_add)
index_put_ = in_place(index_put)
index_fill_ = in_place(index_fill)
masked_fill_ = in_place(masked_fill)
masked_scatter_ = in_place(masked_scatter)

export_definitions(globals())
