"""What rewritten code calls in the place of a statement or a logical operator."""

import functools
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from types import CellType
from typing import Any, NoReturn

from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import TensorType
from oarlock.ir.types import BOOL, INT64, UNKNOWN
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.conversion.growing_lists import Items, is_growing
from oarlock.paddle.jit.conversion.merging import OnlySometimesNoneError
from oarlock.paddle.jit.conversion.recording import record_branch, record_loop
from oarlock.paddle.jit.conversion.snapshots import Variables
from oarlock.paddle.static.nn.control_flow import check
from oarlock.paddle.tensor.conventions import sizes_of

Closure = Callable[[], Any]

# After a `break` that depends on a tensor, each further turn of a Python loop is a branch. A longer range is a loop.
_SHORT_RANGE = 8
_MOST_BRANCHED_TURNS = 1024


def is_traced(thing: object) -> bool:
    return isinstance(thing, Tensor) and thing._data is None


def truth(thing: Any) -> Tensor | bool:
    if is_growing(thing):
        return Items.of(thing).length > 0
    if not is_traced(thing):
        return bool(thing)
    if any(size not in (1, UNKNOWN) for size in thing.shape):
        raise OperandError(f"only a tensor of one element is true or false, but this one has shape {thing.shape}")
    return converted(apply("reshape", thing, []) if thing.ndim else thing, BOOL)


def negation(thing: Any) -> Tensor | bool:
    holds = truth(thing)
    return apply("logical_not", holds) if isinstance(holds, Tensor) else not holds


def untraced_flag(thing: Any) -> Any:
    """For the left side of `is True` or `is False`."""
    if is_traced(thing) and thing._type == TensorType(BOOL, ()):
        raise UnsupportedError("a flag that depends on a tensor is never True or False itself; test it without `is`")
    return thing


def asserted(thing: Any, source: str) -> bool:
    """A traced condition is left to the run."""
    if isinstance(holds := truth(thing), Tensor):
        check(holds, f"`{source}` fails")
    return holds is not False


def choose(condition: Any, then: Closure, otherwise: Closure) -> Any:
    holds = truth(condition)
    if not isinstance(holds, Tensor):
        return then() if holds else otherwise()
    variables, chosen = Variables([]), CellType()
    variables.cells = Variables([then, otherwise]).cells | {"the value": chosen}
    record_branch(holds, [lambda: _store(chosen, then()), lambda: _store(chosen, otherwise())], variables)
    return chosen.cell_contents


def both(left: Any, right: Closure) -> Any:
    return choose(left, right, lambda: left)


def either(left: Any, right: Closure) -> Any:
    return choose(left, lambda: left, right)


def branch(condition: Any, then: Closure, otherwise: Closure, unused: Collection[str]) -> None:
    holds = truth(condition)
    if isinstance(holds, Tensor):
        record_branch(holds, [then, otherwise], Variables([then, otherwise], unused))
    else:
        (then if holds else otherwise)()


def loop(test: Closure, turn: Closure, unused: Collection[str]) -> None:
    _repeat(test, turn, lambda: Variables([test, turn], unused))


def _repeat(test: Closure, turn: Closure, variables: Callable[[], Variables]) -> None:
    """Python takes the turns until the condition is a tensor."""
    while (holds := truth(test())) is True:
        turn()
    if not isinstance(holds, Tensor):
        return
    try:
        record_loop(holds, lambda: truth(test()), turn, variables())
    except OnlySometimesNoneError:
        # The first turn gives a value to what starts as None, so it is recorded apart.
        def all_turns() -> None:
            turn()
            _repeat(test, turn, variables)

        record_branch(holds, [all_turns, lambda: None], variables(), forgets_none=True)


@dataclass
class Counted:
    """A sequence whose length may be a tensor."""

    length: Any
    item: Callable[[Any], Any]

    def __iter__(self) -> NoReturn:
        raise UnsupportedError("only a for statement can go through items whose number depends on a tensor")


def counted(items: Any) -> Counted | None:
    """None for what Python can go through by itself."""
    if is_growing(items):
        packed = Items.of(items)
        return Counted(packed.length, packed.read)
    if is_traced(items) and items.shape[:1] == [UNKNOWN]:
        return Counted(sizes_of(items)[0], items.__getitem__)
    return items if isinstance(items, Counted) else None


def _counted_range(numbers: range) -> Counted:
    return Counted(len(numbers), lambda position: position * numbers.step + numbers.start)


def iterate(items: Iterable[Any], stop: Closure, turn: Callable[[Any], None], unused: Collection[str]) -> None:
    if sequence := counted(items):
        _count_through(sequence, stop, turn, unused)
        return
    branched = 0
    for position, item in enumerate(items):
        if not is_traced(stopped := stop()):
            turn(item)
        elif isinstance(items, range) and len(rest := items[position:]) > _SHORT_RANGE:
            _count_through(_counted_range(rest), stop, turn, unused)
            return
        elif (branched := branched + 1) > _MOST_BRANCHED_TURNS:
            raise UnsupportedError(f"over {_MOST_BRANCHED_TURNS} turns follow a break on a tensor; use range or while")
        else:
            record_branch(stopped, [lambda: None, functools.partial(turn, item)], Variables([turn], unused))
        if stop() is True:
            break


def _count_through(sequence: Counted, stop: Closure, turn: Callable[[Any], None], unused: Collection[str]) -> None:
    position, variables = CellType(apply("full", shape=[], value=0, dtype=INT64)), Variables([turn], unused)
    variables.cells["the position"] = position

    def test() -> Any:
        is_inside, goes_on = position.cell_contents < sequence.length, negation(stop())
        return apply("logical_and", is_inside, goes_on) if is_traced(goes_on) else goes_on and is_inside

    def counting_turn() -> None:
        turn(sequence.item(position.cell_contents))
        _store(position, position.cell_contents + 1)

    _repeat(test, counting_turn, lambda: variables)


def _store(cell: CellType, value: Any) -> None:
    cell.cell_contents = value
