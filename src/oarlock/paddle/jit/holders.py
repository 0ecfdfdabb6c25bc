"""Python objects whose contents can change. Each remembers what it held, and can put that back."""

import functools
import itertools
import operator
import pickle
import random
from collections import deque
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from contextlib import suppress
from types import CellType, MemberDescriptorType
from typing import Any

import numpy as np

_BY_VALUE = (int, float, complex, str, bytes, np.generic)
_MOST_ARRAY_BYTES = 1 << 20
_ABSENT = object()


class Holder:
    def __init__(self, read: Callable[[], list[Any]], write: Callable[[list[Any]], object]) -> None:
        self._read, self._write, self.held = read, write, read()

    @property
    def has_changed(self) -> bool:
        now = self._read()
        return len(now) != len(self.held) or not (
            all(map(operator.is_, now, self.held)) or all(map(_same, now, self.held))
        )

    def restore(self) -> None:
        if self.has_changed:
            self._write(self.held)


class Table(Holder):
    """A dict, or the attributes of a class. It holds the keys, and then the values."""

    def __init__(self, owner: dict[Any, Any] | type, watched: Container[Hashable] | None = None) -> None:
        self.owner, self.watched, self._overlooked = owner, watched, set[Hashable]()
        super().__init__(self._keys_and_values, self._replace)

    def overlook(self, *keys: Hashable) -> None:
        self._overlooked.update(keys)
        self.held = _flat({key: value for key, value in _paired(self.held).items() if key not in keys})

    def changed_keys(self) -> list[Hashable]:
        before, now = _paired(self.held), self._entries()
        return [key for key in {*before, *now} if not _same(before.get(key, _ABSENT), now.get(key, _ABSENT))]

    def _entries(self) -> Mapping[Any, Any]:
        entries, watched = vars(self.owner) if isinstance(self.owner, type) else self.owner, self.watched
        if watched is None and not self._overlooked:
            return entries
        keys = [key for key in list(entries) if watched is None or key in watched]
        return {key: entries[key] for key in keys if key not in self._overlooked}

    def _keys_and_values(self) -> list[Any]:
        return _flat(self._entries())

    def _replace(self, held: list[Any]) -> None:
        owner, before = self.owner, _paired(held)
        for key in self.changed_keys():
            if isinstance(owner, type):
                setattr(owner, str(key), before[key]) if key in before else delattr(owner, str(key))
            elif key in before:
                owner[key] = before[key]
            else:
                del owner[key]


class Glance:
    """Looks at many tables at once. One by one, those of a small network take as long as its run."""

    def __init__(self, holders: Sequence[Holder]) -> None:
        self._tables = [x for x in holders if isinstance(x, Table) and x.watched is None]
        self._dicts = [table.owner for table in self._tables if isinstance(table.owner, dict)]
        self._others = list(set(holders).difference(self._tables))
        self._last_unchanged: list[object] = []

    @property
    def sees_change(self) -> bool:
        dicts, last = self._dicts, self._last_unchanged
        now = [*map(len, dicts), *itertools.chain(*dicts, *map(dict.values, dicts))]
        if len(now) != len(last) or not all(map(operator.is_, now, last)):
            if any(table.has_changed for table in self._tables):
                return True
            self._last_unchanged = now
        return any(holder.has_changed for holder in self._others)


def holder_of(item: object) -> Holder | None:
    """For the contents of a container. None for anything else."""
    if isinstance(item, dict):
        return Table(item)
    if isinstance(item, list | deque | set):
        return Holder(lambda: list(item), functools.partial(_refill, item))
    if isinstance(item, CellType):
        return Holder(lambda: _in_cell(item), functools.partial(_fill_cell, item))
    if isinstance(item, np.ndarray) and item.nbytes <= _MOST_ARRAY_BYTES and not item.dtype.hasobject:
        return Holder(lambda: [item.tobytes()], lambda held: np.copyto(item, _like(item, held[0])))
    return None


def slots_of(item: object, names: Container[str]) -> Holder | None:
    """For those of its `__slots__` that are among the names. None if there are none."""
    members = (member for kind in type(item).__mro__ for member in vars(kind).items())
    slots = [name for name, member in members if name in names and isinstance(member, MemberDescriptorType)]

    def write(held: list[Any]) -> None:
        for name, value in zip(slots, held, strict=True):
            object.__setattr__(item, name, value)

    return Holder(lambda: [getattr(item, name, None) for name in slots], write) if slots else None


def state_of(generator: Any) -> Holder | None:
    """For a generator of random numbers, or a module that has one. None for anything else."""
    if generator is random or type(generator) is random.Random:
        return _pickled(generator.getstate, generator.setstate)
    if generator is np.random or isinstance(generator, np.random.RandomState):
        return _pickled(generator.get_state, generator.set_state)
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        return _pickled(lambda: bits.state, lambda state: setattr(bits, "state", state))
    return None


def _pickled(read: Callable[[], object], write: Callable[[Any], object]) -> Holder:
    return Holder(lambda: [pickle.dumps(read())], lambda held: write(pickle.loads(held[0])))


def _same(a: object, b: object) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return isinstance(a, _BY_VALUE) and bool(a == b)


def _flat(entries: Mapping[Any, Any]) -> list[Any]:
    return [*entries, *entries.values()]


def _paired(held: list[Any]) -> dict[Any, Any]:
    return dict(zip(held, held[len(held) // 2 :], strict=False))


def _refill(container: list[Any] | deque[Any] | set[Any], held: list[Any]) -> None:
    container.clear()
    (container.update if isinstance(container, set) else container.extend)(held)


def _fill_cell(cell: CellType, held: list[Any]) -> None:
    if held:
        cell.cell_contents = held[0]


def _in_cell(cell: CellType) -> list[Any]:
    with suppress(ValueError):
        return [cell.cell_contents]
    return []


def _like(array: np.ndarray[Any, Any], data: bytes) -> np.ndarray[Any, Any]:
    return np.frombuffer(data, array.dtype).reshape(array.shape)
