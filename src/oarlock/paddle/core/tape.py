"""The history of eager values, from which gradients are computed, and the record of writes that spoil it."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, cast

import numpy as np

from oarlock.errors import StateError
from oarlock.ir import Array, Builder, Graph, Node, TensorType, Value
from oarlock.ir.builder import TypedOp
from oarlock.ir.graph import Op
from oarlock.ir.types import is_float

GRAD_ENABLED: ContextVar[bool] = ContextVar("grad_enabled", default=True)


class Step:
    """How a value was made. It reads like a graph's node, but its operands do not know of it."""

    __slots__ = ("attrs", "inputs", "op", "time")

    def __init__(self, op: Op, inputs: Sequence[Value], attrs: Mapping[str, Any]) -> None:
        self.op = op
        self.inputs = inputs
        self.attrs = attrs
        self.time = _Writes.clock


class Tracked(Value):
    """An eager value that a gradient can reach. A leaf has no step."""

    __slots__ = ("hooks", "keeper")

    def __init__(self, type: TensorType, data: Array, step: Step | None = None) -> None:
        super().__init__(type, "", data)
        self.node = cast(Node | None, step)
        # The tensor whose `.grad` receives the gradient.
        self.keeper: weakref.ref[Any] | None = None
        self.hooks: dict[object, Callable[[Value], Value]] | None = None

    @property
    def step(self) -> Step | None:
        return cast(Step | None, self.node)


class EagerBuilder(Builder):
    """Evaluates each primitive at once, and notes the step if a gradient can flow through it."""

    def __init__(self, recording: bool) -> None:
        super().__init__(Graph())
        self.recording = recording
        # Values that a gradient rule may read only if nothing has written to them since `saved_at`.
        self.saved: Sequence[Value] = ()
        self.saved_at = 0

    def apply(self, op: TypedOp, inputs: Sequence[Value], attrs: Mapping[str, Any]) -> Value:
        op.infer(*[value.type for value in inputs], **attrs)
        arrays = [cast(Array, value.data) for value in inputs]
        if self.saved:
            self._check_unchanged(inputs)
        data = op.compute(*arrays, **attrs)
        return remember(op, inputs, attrs, data) if self.recording else Value.constant(data)

    def _check_unchanged(self, inputs: Sequence[Value]) -> None:
        for value in inputs:
            if value in self.saved and written_since(cast(Array, value.data), self.saved_at):
                raise StateError(
                    f"a tensor of type {value.type} that the gradient needs was changed in place after it was "
                    "used; change a clone() of it instead"
                )


def remember(op: Op, inputs: Sequence[Value], attrs: Mapping[str, Any], data: Array) -> Value:
    if is_float(data.dtype) and any(isinstance(value, Tracked) for value in inputs):
        return Tracked(TensorType(data.dtype, data.shape), data, Step(op, inputs, attrs))
    return Value.constant(data)


class _Writes:
    clock = 0
    # When each block of memory was last written in place, by the id of the array that owns it.
    last: dict[int, int] = {}  # noqa: RUF012


def note_write(array: Array) -> None:
    owner = _owner(array)
    if id(owner) not in _Writes.last:
        weakref.finalize(owner, _Writes.last.pop, id(owner)).atexit = False
    _Writes.clock += 1
    _Writes.last[id(owner)] = _Writes.clock


def write_clock() -> int:
    return _Writes.clock


def written_since(array: Array, time: int) -> bool:
    return _Writes.last.get(id(_owner(array)), 0) > time


def _owner(array: Array) -> Array:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array
