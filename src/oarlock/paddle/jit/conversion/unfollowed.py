"""Notices writes that a snapshot cannot undo or merge. They would hold in every run, whichever way it went."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from oarlock.errors import UnsupportedError
from oarlock.paddle.jit.conversion.libraries import is_library

_MOST_ARRAY_BYTES = 16 << 20


@contextmanager
def refusing_changes(things: Iterable[object]) -> Iterator[None]:
    watched = [(thing, read, read()) for thing in things if (read := _reader(thing))]
    yield
    for thing, read, before in watched:
        now = read()
        if len(now) != len(before) or not all(map(_is_same, now, before)):
            raise UnsupportedError(
                f"a branch or a loop on a tensor cannot change this {type(thing).__name__}; "
                "use a variable, a list, a dict or a tensor"
            )


def _reader(thing: Any) -> Callable[[], list[Any]] | None:
    """It gives what the thing holds."""
    if isinstance(thing, set | deque | bytearray):
        return lambda: list(thing)
    if isinstance(thing, np.ndarray):
        return (lambda: [thing.tobytes()]) if thing.nbytes <= _MOST_ARRAY_BYTES else None
    if isinstance(thing, type | ModuleType):
        module = thing.__module__ if isinstance(thing, type) else thing.__name__
        # Names may be added, as they are by a late import.
        names = [] if is_library(module) else list(vars(thing))
        return lambda: list(map(vars(thing).get, names))
    if is_library(type(thing).__module__):
        return (lambda: [operator.length_hint(thing)]) if isinstance(thing, Iterator) else None
    members = (member for kind in type(thing).__mro__ for member in vars(kind).items())
    slots = [name for name, member in members if isinstance(member, MemberDescriptorType)]
    return lambda: [getattr(thing, name, None) for name in slots]


def _is_same(a: object, b: object) -> bool:
    return a is b or (isinstance(a, int | bytes) and type(a) is type(b) and a == b)
