"""The Python state that a function can reach. A trace depends on it, and a compiled run would not change it."""

import dis
import functools
import random
from collections.abc import Hashable, Iterable, Iterator
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.conversion.libraries import is_library
from oarlock.paddle.jit.holders import Glance, Holder, Table, holder_of, slots_of, state_of
from oarlock.paddle.nn.layer.layers import Layer

# Where a layer keeps the methods that `to_static` has bound to it.
STATIC_METHODS = "_static_methods"

# What Python and `Layer` look up on behalf of the user's code.
_IMPLIED_NAMES = (
    *("__call__", "__getattr__", "__getitem__", "__iter__", "__enter__", "__exit__", "__wrapped__", "forward"),
    *("_parameters", "_buffers", "_sub_layers", "_forward_pre_hooks", "_forward_post_hooks"),
)


class Surroundings:
    """As they are when this is made. They are found by following the names in the user's code, from the roots on."""

    def __init__(self, roots: Iterable[object]) -> None:
        roots, names = [*roots, random, np.random], set(_IMPLIED_NAMES)
        while not (walk := _Walk(roots, frozenset(names))).names_met <= names:
            names |= walk.names_met
        self._holders, self._generators = walk.holders, walk.generators
        self._glance = Glance(self._holders)
        # What a trace takes from an iterator cannot be put back.
        self.can_be_restored = not walk.met_iterator

    @property
    def have_changed(self) -> bool:
        return self._glance.sees_change

    @property
    def were_drawn_from(self) -> bool:
        return any(generator.has_changed for generator in self._generators)

    def restore(self) -> None:
        for holder in (*self._holders, *self._generators):
            holder.restore()

    def overlook(self, owner: dict[str, Any], key: Hashable) -> None:
        for holder in self._holders:
            if isinstance(holder, Table) and holder.owner is owner:
                holder.overlook(key)

    def overlook_changes(self) -> None:
        """What differs now no longer counts."""
        for holder in self._holders:
            if isinstance(holder, Table) and holder.has_changed:
                holder.overlook(*holder.changed_keys())
        self._holders = [holder for holder in self._holders if not holder.has_changed]
        self._glance = Glance(self._holders)


class _Walk:
    """It follows only the attributes among `names`."""

    def __init__(self, roots: Iterable[object], names: frozenset[str]) -> None:
        self.holders: list[Holder] = []
        self.generators: list[Holder] = []
        self.names_met: set[str] = set()
        self.met_iterator, self._names = False, names
        pending, seen = list(roots), {}
        while pending:
            if id(item := pending.pop()) not in seen and not isinstance(item, str | int | float | Tensor | None):
                seen[id(item)] = item
                pending += (*self._contents(item), *self._attributes(item))

    def _contents(self, item: object) -> Iterable[object]:
        self.met_iterator |= isinstance(item, Iterator)
        if generator := state_of(item):
            self.generators.append(generator)
        if holder := holder_of(item):
            return self._watch(holder)
        if isinstance(item, FunctionType) and not is_library(item.__globals__.get("__name__")):
            global_names, attributes = _names_in(item.__code__)
            self.names_met |= attributes
            named = self._watch(Table(item.__globals__, global_names))
            return *named, item.__closure__, item.__defaults__, item.__kwdefaults__
        if isinstance(item, functools.partial):
            return item.func, item.args, item.keywords
        if isinstance(item, MethodType | BuiltinMethodType | staticmethod | classmethod | property):
            return [getattr(item, part, None) for part in ("__func__", "__self__", "fget")]
        return item if isinstance(item, tuple) else ()

    def _attributes(self, item: object) -> Iterable[object]:
        if isinstance(item, type):
            return () if is_library(item.__module__) else (*self._watch(Table(item, self._names)), *item.__bases__)
        if not type(item).__dictoffset__:
            slots = None if is_library(type(item).__module__) else slots_of(item, self._names)
            return type(item), *(self._watch(slots) if slots else ())
        if isinstance(item, ModuleType) and is_library(item.__name__):
            return ()
        if not isinstance(item, Layer):
            return type(item), *self._watch(Table(vars(item), self._names))
        # Any of them may be a setting, since the library's own layers are not searched for names.
        self.holders.append(table := Table(vars(item)))
        table.overlook(STATIC_METHODS)
        return type(item), *(value for name, value in vars(item).items() if name in self._names)

    def _watch(self, holder: Holder) -> list[object]:
        self.holders.append(holder)
        return holder.held


@functools.lru_cache(4096)
def _names_in(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """Those of globals, and those that may be of attributes."""
    global_names = {step.argval for step in dis.get_instructions(code) if step.opname.endswith("_GLOBAL")}
    attributes = {*code.co_names, *(constant for constant in code.co_consts if isinstance(constant, str))}
    for inner_globals, inner_attributes in (_names_in(x) for x in code.co_consts if isinstance(x, CodeType)):
        global_names |= inner_globals
        attributes |= inner_attributes
    return frozenset(global_names), frozenset(attributes)
