"""Finds the one form of what differs between the sides of a branch, or the turns of a loop.

A form has the types of the tensors that carry the differences. It splits a version into those, and builds one.
A version is None where a variable is not bound yet. Zeros stand in for it then, and a flag keeps them from being read.
"""

import copy
import functools
import inspect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from oarlock.errors import OperandError
from oarlock.ir import TensorType, Value
from oarlock.ir.types import BOOL, INT64, UNKNOWN
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.promotion import common_dtype
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.conversion.growing_lists import Items, item_type
from oarlock.paddle.jit.conversion.jumps import RESULT
from oarlock.paddle.jit.conversion.names import RUNTIME
from oarlock.paddle.jit.conversion.snapshots import Snapshot, Variables, fill
from oarlock.paddle.jit.conversion.unbound import SometimesBound
from oarlock.paddle.static.nn.recording import common_type

Version = Snapshot | None


class Slot(NamedTuple):
    type: TensorType
    wants_gradient: bool = False


class OnlySometimesNoneError(OperandError):
    pass


@dataclass
class Form:
    """By itself, that of something that is the same in every version. `thing` is what is kept, or changed in place."""

    thing: Any = field(compare=False)

    @property
    def slots(self) -> list[Slot]:
        return []

    def split(self, version: Version) -> list[Tensor]:
        return []

    def build(self, tensors: Iterator[Tensor]) -> Any:
        return self.thing


@dataclass
class _Carried(Form):
    slot: Slot
    in_place: bool

    @property
    def slots(self) -> list[Slot]:
        return [self.slot]

    def split(self, version: Version) -> list[Tensor]:
        type, value = self.slot.type, 0 if version is None or version.thing is None else _current(version)
        shape = [1 if size == UNKNOWN else size for size in type.shape]
        if not isinstance(value, Tensor):
            return [apply("full", shape=shape, value=value, dtype=type.dtype)]
        value = as_tensor(value, type.dtype)
        return [value if value.ndim == type.rank else apply("reshape", value, shape)]

    def build(self, tensors: Iterator[Tensor]) -> Tensor:
        tensor = next(tensors)
        if not self.in_place:
            return tensor
        self.thing._value, self.thing._wants_gradient = tensor._value, tensor._wants_gradient
        changed: Tensor = self.thing
        return changed


@dataclass
class _Nested(Form):
    parts: dict[Any, Form]
    in_place: bool

    @property
    def slots(self) -> list[Slot]:
        return [slot for part in self.parts.values() for slot in part.slots]

    def split(self, version: Version) -> list[Tensor]:
        return [tensor for key, part in self.parts.items() for tensor in part.split(_part(version, key))]

    def build(self, tensors: Iterator[Tensor]) -> Any:
        parts = {key: part.build(tensors) for key, part in self.parts.items()}
        if isinstance(self.thing, tuple) and not self.in_place:
            kind = type(self.thing)
            return kind(*parts.values()) if hasattr(kind, "_fields") else kind(parts.values())
        holder = self.thing if self.in_place else copy.copy(self.thing)
        fill(holder, parts)
        return holder


@dataclass
class _Growing(Form):
    item: Slot
    in_place: bool

    @property
    def slots(self) -> list[Slot]:
        data, table = self.item.type.with_shape([UNKNOWN]), TensorType(INT64, (UNKNOWN, 1 + self.item.type.rank))
        return [Slot(data, self.item.wants_gradient), Slot(table)]

    def split(self, version: Version) -> list[Tensor]:
        items = Items.of(_entries(version), self.item.type)
        return [items.data, items.table]

    def build(self, tensors: Iterator[Tensor]) -> list[Items]:
        holder = self.thing if self.in_place else []
        holder[:] = [Items(self.item.type, next(tensors), next(tensors))]
        return holder


@dataclass
class _Flagged(Form):
    """That of a variable which some versions lack. `thing` is its name."""

    inner: Form
    forgets_none: bool

    @property
    def slots(self) -> list[Slot]:
        return [_FLAG.slot, *self.inner.slots]

    def split(self, version: Version) -> list[Tensor]:
        flag, inner = _flag_and_value(version, self.forgets_none)
        return [*_FLAG.split(flag), *self.inner.split(inner)]

    def build(self, tensors: Iterator[Tensor]) -> SometimesBound:
        return SometimesBound(name=self.thing, flag=next(tensors), thing=self.inner.build(tensors))


_FLAG = _Carried(None, Slot(TensorType(BOOL, ())), in_place=False)


@dataclass
class Merger:
    # The program's values from before the statement.
    outer: Collection[Value]
    # Whether None counts as not bound yet.
    forgets_none: bool = False
    # What is changed in place needs a form only where it is first met.
    _met: set[int] = field(default_factory=set)

    def merge(self, versions: Sequence[Version]) -> Form:
        self._met.clear()
        return self._form_of(versions, "")

    def _form_of(self, versions: Sequence[Version], name: str) -> Form:
        bound = [each for each in versions if each is not None]
        first, things = bound[0], [each.thing for each in bound]
        is_one = all(thing is first.thing for thing in things)
        in_place = is_one and len(bound) == len(versions)
        if all(each.parts is not None for each in bound) and (is_one or _are_alike(things)):
            if (id(first.thing) in self._met and in_place) or (inspect.isroutine(first.thing) and not in_place):
                return Form(first.thing)
            self._met.update([id(first.thing)] * in_place)
            return self._nested(versions, bound, name, is_one, in_place)
        if is_one and self._is_unchanged(bound):
            return Form(first.thing)
        if all(
            type(thing) is type(first.thing) and isinstance(thing, _PLAIN) and thing == things[0] for thing in things
        ):
            return Form(first.thing)
        if all(isinstance(thing, Tensor | int | float) for thing in things):
            return _Carried(first.thing, _slot(list(map(_current, bound)), name), in_place)
        kinds = " and ".join(dict.fromkeys("None" if thing is None else type(thing).__name__ for thing in things))
        error = OnlySometimesNoneError if first.thing is None else OperandError
        raise error(
            f"{name} depends on a tensor, so it must be tensors or numbers that nest in one way, but is {kinds}"
        )

    def _is_unchanged(self, bound: Sequence[Snapshot]) -> bool:
        first = bound[0]
        if isinstance(first.thing, Items):
            return all(x._value in self.outer for x in (first.thing.data, first.thing.table))
        values = {each.tensor._value for each in bound if each.tensor is not None}
        return not values or first.thing._data is not None or (len(values) == 1 and values.pop() in self.outer)

    def _nested(
        self, versions: Sequence[Version], bound: Sequence[Snapshot], name: str, is_one: bool, in_place: bool
    ) -> Form:
        holder, keys = bound[0].thing, [list(each.parts or ()) for each in bound]
        if isinstance(holder, list | tuple) and self._grows(bound):
            entries = [entry for each in bound for entry in _entries(each)]
            tensors = (entry.data if isinstance(entry, Items) else entry for entry in entries)
            item = Slot(item_type(entries), _wants_gradient(list(tensors)))
            return _Growing(holder, item, in_place and isinstance(holder, list))
        if isinstance(holder, dict) and not is_one and any(set(each) != set(keys[0]) for each in keys):
            raise OperandError(
                f"{name} depends on a tensor, so it must keep its keys, but has {keys[0]} and {keys[-1]}"
            )
        parts = {
            key: self._member(versions, key, _name_of(holder, name, key))
            for key in dict.fromkeys(key for each in keys for key in each)
            if not (isinstance(holder, Variables) and key in holder.unused)
        }
        is_kept = is_one and all(type(part) is Form for part in parts.values())
        return _Nested(holder, parts, in_place or is_kept)

    def _member(self, holders: Sequence[Version], key: Any, name: str) -> Form:
        versions = [_part(each, key) for each in holders]
        present = [version for version, holder in zip(versions, holders, strict=True) if holder is not None]
        is_one = len({id(each and each.thing) for each in present}) == 1
        is_sure = all(_flag_and_value(each, self.forgets_none)[1] is each is not None for each in present)
        # The rewriting's own variables are read only where they are bound.
        if is_sure or (is_one and None not in present) or str(key).startswith(RUNTIME):
            return self._form_of(versions, name)
        values = [_flag_and_value(each, self.forgets_none)[1] for each in versions]
        return _Flagged(name, self._form_of(values if any(values) else versions, name), self.forgets_none)

    def _grows(self, bound: Sequence[Snapshot]) -> bool:
        rows = [list((each.parts or {}).values()) for each in bound]
        if len(set(map(len, rows))) > 1:
            return True
        columns = (column for column in zip(*rows, strict=True) if any(isinstance(x.thing, Items) for x in column))
        return any(len({id(x.thing) for x in column}) > 1 or not self._is_unchanged(column) for column in columns)


_PLAIN = (int, float, str, bytes, slice, range)


def _are_alike(things: Sequence[Any]) -> bool:
    if all(isinstance(thing, list | tuple) for thing in things):
        return True
    return len(set(map(type, things))) == 1 and not callable(things[0])


def _part(version: Version, key: Any) -> Version:
    return None if version is None or version.parts is None else version.parts.get(key)


def _flag_and_value(version: Version, forgets_none: bool) -> tuple[Version, Version]:
    if version is None or (forgets_none and version.thing is None):
        return Snapshot(False), None
    if isinstance(version.thing, SometimesBound):
        return _part(version, "flag"), _part(version, "thing")
    return Snapshot(True), version


def _current(version: Snapshot) -> Any:
    return version.thing if version.tensor is None else version.tensor


def _entries(version: Version) -> list[Any]:
    return [] if version is None or version.parts is None else list(map(_current, version.parts.values()))


def _wants_gradient(values: Sequence[Any]) -> bool:
    return any(isinstance(value, Tensor) and not value.stop_gradient for value in values)


def _slot(values: Sequence[Any], name: str) -> Slot:
    """A number takes the type of the tensors, unless that would lose its fraction. One element may gain an axis."""
    numbers = [as_tensor(value)._type for value in values if not isinstance(value, Tensor)]
    types = [value._type for value in values if isinstance(value, Tensor)] or numbers
    wider = [
        each for each in numbers if all(each.dtype.kind == "f" != x.dtype.kind or x.dtype.kind == "b" for x in types)
    ]
    dtype = functools.reduce(common_dtype, {each.dtype for each in (*types, *wider)})
    has_lone = any(each.shape == (1,) for each in types)
    shapes = [TensorType(dtype, (1,) if has_lone and not each.shape else each.shape) for each in types]
    return Slot(functools.reduce(lambda a, b: common_type(a, b, name), shapes), _wants_gradient(values))


def _name_of(holder: Any, name: str, key: Any) -> str:
    if isinstance(holder, Variables) or inspect.isfunction(holder):
        return "the result" if key == RESULT else str(key)
    return f"{name}[{key!r}]" if isinstance(holder, list | tuple | dict) else f"{name}.{key}"
