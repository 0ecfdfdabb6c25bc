"""Python's own functions, for arguments that are traced. Each gives NotImplemented for any others."""

import functools
from collections.abc import Callable
from types import BuiltinMethodType, MethodType
from typing import Any

from oarlock.errors import UnsupportedError
from oarlock.ir import TensorType
from oarlock.ir.types import INT64
from oarlock.paddle.core.conversion import as_tensor, converted
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.dtypes import float_or
from oarlock.paddle.core.elementwise import binary
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.conversion.growing_lists import NO_PLAIN_LIST, Items, is_growing
from oarlock.paddle.jit.conversion.statements import Counted, counted, is_traced, truth
from oarlock.paddle.tensor import concat, stack


def _number(x: Any) -> Any:
    return x.reshape([]) if is_traced(x) and x.ndim else x


def _stays_traced() -> bool:
    """Whether a tensor stands in for its own array or number. Otherwise reading it fails, and the call runs eagerly."""
    return bool(getattr(RECORDER.get(), "full_graph", False))


def _range(*bounds: Any) -> Any:
    if not any(map(is_traced, bounds)):
        return NotImplemented
    numbers: list[Any] = [converted(_number(x), INT64) if isinstance(x, Tensor) else x for x in bounds]
    start, end, step = (0, *numbers, 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    if len(numbers) == 1:
        return Counted(end, lambda position: position)
    return Counted(-((start - end) // step), lambda position: position * step + start)


def _len(items: Any) -> Any:
    sequence = counted(items)
    return NotImplemented if sequence is None else _extreme("maximum", sequence.length, 0)


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if (sequence := counted(iterable)) is None:
        return NotImplemented
    return Counted(sequence.length, lambda position: (position + start, sequence.item(position)))


def _reversed(items: Any) -> Any:
    if (sequence := counted(items)) is None:
        return NotImplemented
    return Counted(sequence.length, lambda position: sequence.item(sequence.length - 1 - position))


def _zip(*columns: Any, strict: bool = False) -> Any:
    if not any(map(counted, columns)):
        return NotImplemented
    if strict:
        raise UnsupportedError("zip cannot be strict about lengths that depend on a tensor")
    sequences = [counted(items) or _by_position(items) for items in columns]
    length = functools.reduce(functools.partial(binary, "minimum"), (as_tensor(each.length) for each in sequences))
    return Counted(length, lambda position: tuple(each.item(position) for each in sequences))


def _by_position(items: Any) -> Counted:
    return Counted(len(items), items.__getitem__ if isinstance(items, Tensor) else Items.of(list(items)).read)


def _extreme(name: str, *operands: Any, **options: Any) -> Any:
    if len(operands) == 1 and isinstance(operands[0], list | tuple):
        operands = tuple(operands[0])
    if options or len(operands) < 2 or not any(map(is_traced, operands)):
        return NotImplemented
    return functools.reduce(functools.partial(binary, name), operands)


def _isinstance(item: Any, kinds: Any) -> Any:
    """An open size would be a number in eager mode."""
    if is_traced(item) and item._type == TensorType(INT64, ()) and not _stays_traced() and isinstance(0, kinds):
        raise UnsupportedError("a tensor that may stand for a size is asked whether it is a number")
    return NotImplemented


def _conversion(convert: Callable[[Tensor], Any]) -> Callable[..., Any]:
    return lambda *given, **_: convert(given[0]) if len(given) == 1 and is_traced(given[0]) else NotImplemented


def _joining(join: Callable[[Items, int], Tensor]) -> Callable[..., Any]:
    def stand_in(x: Any = None, axis: int = 0, name: str | None = None, **options: Any) -> Any:
        if not is_growing(x):
            return NotImplemented
        axis = options.pop("dim", axis)
        if options:
            raise UnsupportedError(f"joining a list whose length depends on a tensor takes no {', '.join(options)}")
        return join(Items.of(x), int(axis))

    return stand_in


def _pop(entries: list[Any], position: int = -1) -> Any:
    if position != -1:
        raise UnsupportedError(NO_PLAIN_LIST)
    if not isinstance(last := entries[-1], Items):
        return entries.pop()
    last = Items.of(entries)
    entries[:] = [last.without_last()]
    return last.read(-1)


# By id, since not every callable can be hashed.
_STAND_INS: dict[int, Callable[..., Any]] = {
    id(range): _range,
    id(len): _len,
    id(enumerate): _enumerate,
    id(reversed): _reversed,
    id(zip): _zip,
    id(max): functools.partial(_extreme, "maximum"),
    id(min): functools.partial(_extreme, "minimum"),
    id(isinstance): _isinstance,
    id(bool): _conversion(truth),
    id(int): _conversion(lambda x: converted(_number(x), INT64)),
    id(float): _conversion(lambda x: converted(_number(x), float_or(None)) if _stays_traced() else NotImplemented),
    id(concat): _joining(Items.joined),
    id(stack): _joining(Items.stacked),
}


def stand_in_for(function: Any) -> Callable[..., Any] | None:
    if (stand_in := _STAND_INS.get(id(function))) is not None:

        def call(*arguments: Any, **options: Any) -> Any:
            result = stand_in(*arguments, **options)
            return function(*arguments, **options) if result is NotImplemented else result

        return call
    if not isinstance(function, MethodType | BuiltinMethodType):
        return None
    owner: Any = function.__self__
    name = getattr(function, "__name__", "")
    if is_traced(owner) and name in ("item", "numpy") and _stays_traced():
        if name == "numpy":
            return lambda: owner
        return lambda *index: _number(owner.flatten()[index] if len(index) == 1 else owner[index])
    if is_growing(owner) and name not in ("append", "extend", "copy", "clear"):
        if name != "pop":
            raise UnsupportedError(NO_PLAIN_LIST)
        return functools.partial(_pop, owner)
    return None
