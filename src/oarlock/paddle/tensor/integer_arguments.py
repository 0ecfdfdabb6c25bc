"""Checks the axes, sizes and bounds that the API takes as numbers, as tensors, or as lists that mix them."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import UNKNOWN, is_integer
from oarlock.paddle.core.tensor import Function, Tensor

Int: TypeAlias = int | Tensor
Ints: TypeAlias = Int | Sequence[Int]

_ONLY_INT = frozenset([int])


def integer(argument: Any, role: str) -> Int:
    """An int, unless only a run can tell its value."""
    if type(argument) is int:
        return argument
    if isinstance(argument, int | np.integer):
        return int(argument)
    if isinstance(argument, Tensor):
        if is_integer(argument._dtype) and argument.size in (1, UNKNOWN):
            return argument if argument._data is None else int(argument)
    elif isinstance(argument, np.ndarray) and is_integer(argument.dtype) and argument.size == 1:
        return int(argument.item())
    raise ArgumentTypeError(f"{role} takes an int or an integer tensor of one element, not {_describe(argument)}")


def integers(argument: Any, role: str) -> list[Int] | Tensor:
    """A list, unless it is a vector whose values only a run can tell."""
    if isinstance(argument, list | tuple | range):
        return [item if type(item) is int else integer(item, role) for item in argument]
    if not isinstance(argument, Tensor | np.ndarray) or argument.ndim == 0:
        return [integer(argument, role)]
    if argument.ndim > 1 or not is_integer(argument._dtype if isinstance(argument, Tensor) else argument.dtype):
        raise ArgumentTypeError(f"{role} takes integers in a list or in a vector, not {_describe(argument)}")
    return argument if isinstance(argument, Tensor) and argument._data is None else list(argument.tolist())


def integer_list(argument: Any, role: str) -> list[Int]:
    found = integers(argument, role)
    return list(found.unbind()) if isinstance(found, Tensor) else found


def constants(argument: Any, role: str) -> list[int]:
    """For what a program holds as an attribute, and so must know while it is built."""
    if type(argument) is list and _ONLY_INT.issuperset(map(type, argument)):
        return list(argument)
    return list(map(int, integer_list(argument, role)))


def axis_of(x: Tensor, axis: Any, role: str, added: int = 0) -> int:
    """An axis counted from the front, of `x` with `added` more axes. Rank 0 counts as having one."""
    position, count = int(integer(axis, role)), max(x.ndim + added, 1)
    if not -count <= position < count:
        raise OperandError(f"{role} is {position}, which is out of range for the shape {x.shape}")
    return position % count


def method_with_loose_integers(function: Function) -> Function:
    """Like `method`, but `x.function(2, 3)` also stands for `x.function([2, 3])`."""

    @functools.wraps(function)
    def gathered(x: Tensor, *arguments: Any, **options: Any) -> Any:
        if len(arguments) > 1 and not isinstance(arguments[1], str | None):
            return function(x, arguments, **options)
        return function(x, *arguments, **options)

    setattr(Tensor, function.__name__, gathered)
    return function


def _describe(argument: Any) -> str:
    return f"a tensor of type {argument._type}" if isinstance(argument, Tensor) else repr(argument)
