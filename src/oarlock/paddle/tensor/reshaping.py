"""Functions that change a tensor's shape or the order of its axes."""

import functools
from collections.abc import Sequence
from typing import Any

from oarlock.errors import OperandError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.conversion import as_tensor, to_tensor
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import sizes_of
from oarlock.paddle.tensor.integer_arguments import (
    Int,
    Ints,
    axis_of,
    constants,
    integer_list,
    integers,
    method_with_loose_integers,
)


def shape(input: Tensor) -> Tensor:
    return apply("shape64", input)


@method
def numel(x: Tensor, name: str | None = None) -> Tensor:
    return apply("numel", x)


@method
def rank(input: Tensor) -> Tensor:
    return to_tensor(input.ndim, "int32")


@method_with_loose_integers
def reshape(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """In `shape`, 0 keeps the size that `x` has there, and -1 takes what is left."""
    return apply("reshape", x, integers(shape, "reshape: 'shape'"))


@method
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    if type(start_axis) is not int or type(stop_axis) is not int:
        start_axis, stop_axis = constants([start_axis, stop_axis], "flatten: an axis")
    return apply("flatten", x, start_axis=start_axis, stop_axis=stop_axis)


@method
def ravel(input: Tensor) -> Tensor:
    return flatten(input)


@method
def unflatten(x: Tensor, axis: int, shape: Ints, name: str | None = None) -> Tensor:
    axis, sizes = axis_of(x, axis, "unflatten: 'axis'"), sizes_of(x)
    return reshape(x, [*sizes[:axis], *integer_list(shape, "unflatten: 'shape'"), *sizes[axis + 1 :]])


@method
def squeeze(x: Tensor, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """A named axis whose size is not 1 stays."""
    return apply("squeeze", x, [] if axis is None else integers(axis, "squeeze: 'axis'"))


@method
def unsqueeze(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """Axes apply one at a time, each to the shape so far."""
    return apply("unsqueeze", x, integers(axis, "unsqueeze: 'axis'"))


def transpose(x: Tensor, perm: Sequence[int] | int, name: str | int | None = None) -> Tensor:
    """As in Paddle's eager mode, the axes past the end of `perm` stay where they are. Two integers are swapped."""
    if isinstance(perm, int) and isinstance(name, int):
        return swapaxes(x, perm, name)
    order = constants(perm, "transpose: 'perm'")
    return apply("transpose", x, perm=[*order, *range(len(order), x.ndim)])


@method_with_loose_integers
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    return transpose(input, dims)


@method
def swapaxes(x: Tensor, axis0: int, axis1: int, name: str | None = None) -> Tensor:
    first, second = axis_of(x, axis0, "swapaxes: 'axis0'"), axis_of(x, axis1, "swapaxes: 'axis1'")
    return transpose(x, [second if axis == first else first if axis == second else axis for axis in range(x.ndim)])


@method
def moveaxis(
    x: Tensor, source: int | Sequence[int], destination: int | Sequence[int], name: str | None = None
) -> Tensor:
    origins, places = (
        [axis_of(x, axis, "moveaxis: an axis") for axis in constants(axes, "moveaxis: an axis")]
        for axes in (source, destination)
    )
    if not len(origins) == len(places) == len(set(origins)) == len(set(places)):
        raise OperandError(f"moveaxis: {source} and {destination} must name equally many axes, each once")
    perm = [axis for axis in range(x.ndim) if axis not in origins]
    for place, origin in sorted(zip(places, origins, strict=True)):
        perm.insert(place, origin)
    return transpose(x, perm)


@method_with_loose_integers
def expand(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """In `shape`, -1 keeps a size."""
    return apply("expand", x, integers(shape, "expand: 'shape'"))


@method
def broadcast_to(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    return expand(x, shape)


@method
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return apply("expand_as", x, y, target_shape=y.shape)


def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    return apply_all("broadcast_tensors", list(input))


def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """A size may be -1, for unknown."""
    count = max(len(x_shape), len(y_shape))
    pairs = zip([*[1] * count, *x_shape][len(x_shape) :], [*[1] * count, *y_shape][len(y_shape) :], strict=True)
    result = []
    for pair in pairs:
        stretched = set(pair) - {1, UNKNOWN}
        if len(stretched) > 1:
            raise OperandError(f"broadcast_shape: {list(x_shape)} and {list(y_shape)} do not broadcast")
        result.append(stretched.pop() if stretched else min(pair))
    return result


@method_with_loose_integers
def tile(x: Tensor, repeat_times: Ints, name: str | None = None) -> Tensor:
    return apply("tile", x, integers(repeat_times, "tile: 'repeat_times'"))


def _at_least(inputs: Sequence[Any], new_axes: Sequence[Sequence[Int]]) -> Any:
    """`new_axes` says what to insert, for each rank that is too low."""
    results = [unsqueeze(x, new_axes[x.ndim]) if x.ndim < len(new_axes) else x for x in map(as_tensor, inputs)]
    return results[0] if len(results) == 1 else results


def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    return _at_least(inputs, [[0]])


def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    return _at_least(inputs, [[0, 1], [0]])


def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    return _at_least(inputs, [[0, 1, 2], [0, 2], [2]])


def _transpose_method(x: Tensor, perm: Any, name: Any = None) -> Tensor:
    """As a method it also takes two axes to swap."""
    return transpose(x, perm) if name is None or isinstance(name, str) else swapaxes(x, perm, name)


def _matrices_transposed(x: Tensor) -> Tensor:
    if x.ndim < 2:
        raise OperandError(f"mT needs rank 2 or more, but the shape is {x.shape}")
    return swapaxes(x, -2, -1)


for _name, _member in {
    "transpose": _transpose_method,
    "T": property(lambda x: transpose(x, range(x.ndim)[::-1])),
    "mT": property(_matrices_transposed),
}.items():
    setattr(Tensor, _name, _member)

reshape_ = in_place(reshape, reshapes=True)
flatten_ = in_place(flatten, reshapes=True)
squeeze_ = in_place(squeeze, reshapes=True)
unsqueeze_ = in_place(unsqueeze, reshapes=True)
transpose_ = in_place(transpose, reshapes=True)


def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    return functools.reduce(broadcast_shape, shapes, list[int]())


export_definitions(globals())
