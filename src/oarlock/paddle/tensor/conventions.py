"""What many of Paddle's functions have in common: `out=`, the options of new tensors, and the forms of an axis."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from oarlock.errors import ArgumentTypeError
from oarlock.ir.types import INT32
from oarlock.operators.arguments import as_axis
from oarlock.paddle.core.dispatch import RECORDER, apply
from oarlock.paddle.core.exports import Function, renamed
from oarlock.paddle.core.mutation import in_place, overwrite, rebind
from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.core.promotion import promoted
from oarlock.paddle.core.tensor import Tensor, method

Operand: TypeAlias = Tensor | float
Axes: TypeAlias = int | Sequence[int] | Tensor | None
ShapeLike: TypeAlias = int | Sequence[int | Tensor] | Tensor

OPEN_END = 2**31 - 1


def into(out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    return overwrite(out, result) if out._type == result._type else rebind(out, result)


def created(
    result: Tensor,
    *,
    out: Tensor | None = None,
    device: Place | str | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Applies the options of the functions that make tensors. Pinning is only a hint, for copies to a GPU."""
    as_place(device)
    result = into(out, result)
    if requires_grad:
        result.stop_gradient = False
    return result


def named(name: str, function: Function) -> Function:
    """Makes a function from a factory into the method of that name."""
    return method(renamed(function, name))


def require_tensor(x: object, function: str) -> None:
    if not isinstance(x, Tensor):
        raise ArgumentTypeError(f"{function}: takes a tensor, not {type(x).__name__}")


def listed(items: Any) -> Any:
    """Axes or sizes as an operator takes them: a list or a tensor."""
    if isinstance(items, list | tuple | Tensor):
        return items
    if items is None:
        return []
    return list(items) if isinstance(items, range) or (isinstance(items, np.ndarray) and items.ndim) else [items]


def positive_axes(axis: Axes, rank: int) -> list[int]:
    """In the order given. None, or no axes, means all."""
    axes = [as_axis(int(one), rank) for one in listed(axis.tolist() if isinstance(axis, Tensor) else axis)]
    return axes if axes and rank else list(range(rank))


def sizes_of(x: Tensor) -> list[Any]:
    """The shape, with a tensor of rank 0 for each size that only a run can tell."""
    if -1 not in (known := x.shape):
        return known
    whole = apply("shape64", x)
    return [
        size if size != -1 else apply("slice", whole, [axis], [axis + 1], axes=[0], infer_flags=[1], decrease_axis=[0])
        for axis, size in enumerate(known)
    ]


def flattened(x: Tensor) -> Tensor:
    return x if x.ndim == 1 else apply("flatten", x, start_axis=0, stop_axis=-1)


def also_named(function: Function, *names: str) -> Function:
    for name in names:
        setattr(Tensor, name, function)
    return function


def takes_sizes(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Paddle also takes a shape as separate integers, or by the keyword `size`."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Tensor:
        if "size" in options:
            return function(options.pop("size"), *arguments, **options)
        if len(arguments) > 1 and isinstance(arguments[1], int):
            return function(arguments, **options)
        return function(*arguments, **options)

    return call


def stretched(*operands: Tensor) -> Sequence[Tensor]:
    """For the few of Paddle's own kernels that do not broadcast: a program spells that out."""
    if RECORDER.get() is None or len(shapes := {one._type.shape: one for one in operands}) == 1:
        return operands
    wide = [one for one in shapes.values() if one.ndim]
    zeros = (apply("full_like", one, 0, dtype=INT32) for one in wide)
    whole = wide[0] if len(wide) == 1 else functools.reduce(functools.partial(apply, "add"), zeros)
    sizes = apply("shape64", whole) if -1 in whole.shape else whole.shape
    return [one if one._type.shape == whole._type.shape else apply("expand", one, sizes) for one in operands]


def select(condition: Tensor, x: Operand, y: Operand) -> Tensor:
    return apply("where", *stretched(condition, *promoted(x, y)))


def narrowed(x: Tensor, axis: int, start: int, end: int) -> Tensor:
    return apply("slice", x, [start], [end], axes=[as_axis(axis, x.ndim)], infer_flags=[1], decrease_axis=[])


def in_place_forms(*functions: Callable[..., Tensor]) -> list[Callable[..., Tensor]]:
    return list(map(in_place, functions))
