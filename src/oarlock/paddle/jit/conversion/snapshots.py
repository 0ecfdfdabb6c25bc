"""What the code of a branch or a loop can reach and change, as it is at one moment."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Sequence
from types import BuiltinMethodType, CellType, FunctionType, MethodType, SimpleNamespace
from typing import Any

from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.conversion.libraries import is_library
from oarlock.paddle.jit.conversion.names import RUNTIME
from oarlock.paddle.jit.conversion.sources import codes_in
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.static.recorder import ProgramRecorder, is_state


class Variables:
    """Those that some closures share with the function around them, and the globals that they name."""

    def __init__(self, closures: Sequence[Callable[..., Any]], unused: Collection[str] = ()) -> None:
        # Those that nothing reads afterwards.
        self.unused = unused
        self.cells: dict[str, CellType] = {}
        self._globals: dict[str, dict[str, Any]] = {}
        for closure in closures:
            assert isinstance(closure, FunctionType)
            self.cells.update(zip(closure.__code__.co_freevars, closure.__closure__ or (), strict=True))
            names = (name for code in codes_in(closure.__code__) for name in code.co_names)
            self._globals.update({name: closure.__globals__ for name in names if name in closure.__globals__})
        self.cells.pop(RUNTIME, None)

    def read(self) -> dict[str, Any]:
        values = {name: scope[name] for name, scope in self._globals.items() if name not in self.cells}
        for name, cell in self.cells.items():
            with contextlib.suppress(ValueError):
                values[name] = cell.cell_contents
        return values

    def write(self, values: dict[str, Any]) -> None:
        for name, cell in self.cells.items():
            if name in values:
                cell.cell_contents = values[name]
            else:
                cell.cell_contents = None
                del cell.cell_contents
        for name in self._globals.keys() - self.cells.keys() & values.keys():
            self._globals[name][name] = values[name]


def parts_of(holder: Any) -> dict[Any, Any] | None:
    """None for what is taken as a whole."""
    if isinstance(holder, Variables):
        return holder.read()
    if isinstance(holder, FunctionType):
        return None if is_library(holder.__globals__.get("__name__")) else Variables([holder]).read()
    if isinstance(holder, MethodType | BuiltinMethodType):
        return {"__self__": holder.__self__}
    if isinstance(holder, list | tuple):
        return dict(enumerate(holder))
    if isinstance(holder, dict):
        return dict(holder)
    if isinstance(holder, Layer):
        # An attribute becomes a buffer when it is given a tensor.
        own = {name: x for name, x in vars(holder).items() if name not in ("_buffers", "_unsaved_buffers")}
        return own | holder._buffers
    is_open = isinstance(holder, SimpleNamespace) or not is_library(type(holder).__module__)
    return dict(vars(holder)) if is_open and hasattr(holder, "__dict__") and not isinstance(holder, type) else None


def fill(holder: Any, parts: dict[Any, Any]) -> None:
    """Writes only if they differ, so never to a tuple or a method."""
    now = parts_of(holder) or {}
    if now.keys() == parts.keys() and all(now[key] is part for key, part in parts.items()):
        return
    if isinstance(holder, Variables | FunctionType):
        (holder if isinstance(holder, Variables) else Variables([holder])).write(parts)
    elif isinstance(holder, list):
        holder[:] = parts.values()
    elif isinstance(holder, Layer):
        for name in now.keys() | parts.keys():
            stays = name in holder._buffers and isinstance(parts.get(name, ...), Tensor | None)
            if not stays:
                holder._buffers.pop(name, None)
                vars(holder).pop(name, None)
            if name in parts:
                (holder._buffers if stays else vars(holder))[name] = parts[name]
    else:
        members = holder if isinstance(holder, dict) else vars(holder)
        members.clear()
        members.update(parts)


@dataclasses.dataclass(eq=False)
class Snapshot:
    thing: Any
    parts: "dict[Any, Snapshot] | None" = None
    # For a tensor that a program may change in place: another for the value that it had.
    tensor: Tensor | None = None

    @staticmethod
    def of(thing: Any, recorder: ProgramRecorder, seen: "dict[int, Snapshot] | None" = None) -> "Snapshot":
        seen = {} if seen is None else seen
        if isinstance(thing, Tensor):
            return Snapshot(thing, tensor=recorder.snapshot(thing) if _is_changeable(thing, recorder) else None)
        if id(thing) not in seen:
            # What holds itself counts as a whole there.
            seen[id(thing)] = Snapshot(thing)
            if (parts := parts_of(thing)) is not None:
                seen[id(thing)] = Snapshot(thing, {key: Snapshot.of(x, recorder, seen) for key, x in parts.items()})
        return seen[id(thing)]

    def walk(self) -> "set[Snapshot]":
        found, pending = {self}, [self]
        while pending:
            fresh = set((pending.pop().parts or {}).values()) - found
            found |= fresh
            pending += fresh
        return found

    def restore(self) -> None:
        for each in self.walk():
            if each.parts is not None:
                fill(each.thing, {key: part.thing for key, part in each.parts.items()})
            elif each.tensor is not None and each.thing._data is None:
                each.thing._value, each.thing._wants_gradient = each.tensor._value, each.tensor._wants_gradient


def _is_changeable(tensor: Tensor, recorder: ProgramRecorder) -> bool:
    return recorder.knows(tensor) if tensor._data is None else not is_state(tensor)
