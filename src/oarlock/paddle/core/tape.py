"""The history of eager values, from which gradients are computed."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import Context, ContextVar
from typing import Any

import numpy as np

from oarlock.autodiff.rules import read_by_rules
from oarlock.errors import StateError
from oarlock.ir import Array, Builder, Graph, TensorType, Value
from oarlock.ir.builder import TypedOp
from oarlock.ir.graph import Op
from oarlock.ir.types import FLOAT32, is_inexact
from oarlock.paddle.core.numpy_kernels import kernel_for
from oarlock.paddle.core.write_times import write_clock, written_since
from oarlock.primitives import Primitive

GRAD_ENABLED: ContextVar[bool] = ContextVar("grad_enabled", default=True)

# NumPy keeps its error state in a context variable. Entering a copy of this is ten times cheaper than np.errstate.
QUIET = Context()
QUIET.run(np.seterr, all="ignore")

_JOINT_TYPE = TensorType(FLOAT32, ())


class TapeEntry:
    """How a value was made. It reads like a graph's node, but its operands do not know of it."""

    __slots__ = ("attrs", "inputs", "op", "saved", "time")

    def __init__(self, op: Op, inputs: Sequence[Value], attrs: Mapping[str, Any], saved: Sequence[Any]) -> None:
        self.op = op
        self.inputs = inputs
        self.attrs = attrs
        # The data of the result and of the operands, where the gradient reads it.
        self.saved = saved
        self.time = write_clock()


class History(Value):
    """A value that a gradient can reach, without its data, which is freed once nothing reads it. A leaf has no step."""

    __slots__ = ("hooks", "keeper", "step")

    def __init__(self, type: TensorType, step: TapeEntry | None = None) -> None:
        self.type, self.data = type, None
        self.node = self.step = step  # type: ignore[assignment]
        # The tensor whose `.grad` receives the gradient.
        self.keeper: weakref.ref[Any] | None = None
        self.hooks: dict[object, Callable[[Value], Value]] | None = None


class Tracked(Value):
    """An eager value with a history."""

    __slots__ = ("history",)

    def __init__(self, history: History, data: Array) -> None:
        self.type, self.name, self.data, self.node, self.history = history.type, "", data, history.node, history


class Fresh(Value):
    """A gradient whose memory nothing else holds."""

    __slots__ = ()


class CustomStep:
    """The op of a step that brings its own gradient."""

    name = "custom"

    def pull_back(self, result: History, gradient: Value, record: bool) -> Sequence[Value | None]:
        """With `record`, the shares are to have a history of their own."""
        raise NotImplementedError


class Arrivals(Value):
    """The gradient of a joint: those of the results that were reached, by their positions."""

    __slots__ = ("gradients",)

    def __init__(self, gradients: Mapping[int, Value]) -> None:
        super().__init__(_JOINT_TYPE)
        self.gradients = gradients


class JointStep(CustomStep):
    """One with several results. A joint stands between those and the operands, so that it runs once, after them."""

    def join(self, operands: Sequence[Value]) -> History:
        return History(_JOINT_TYPE, TapeEntry(self, list(map(history_of, operands)), {}, ()))

    def result(self, joint: History, position: int, data: Array) -> Value:
        return Tracked(
            History(TensorType(data.dtype, data.shape), TapeEntry(_Arrival(position), [joint], {}, ())), data
        )

    def pull_back(self, result: History, gradient: Value, record: bool) -> Sequence[Value | None]:
        assert isinstance(gradient, Arrivals)
        return self.pull_all(result, gradient.gradients, record)

    def pull_all(self, joint: History, arrived: Mapping[int, Value], record: bool) -> Sequence[Value | None]:
        raise NotImplementedError


class _Arrival(CustomStep):
    def __init__(self, position: int) -> None:
        self._position = position

    def pull_back(self, result: History, gradient: Value, record: bool) -> Sequence[Value | None]:
        return [Arrivals({self._position: gradient})]


class EagerBuilder(Builder):
    """Evaluates each primitive at once, and notes the step if a gradient can flow through it."""

    def __init__(self, recording: bool) -> None:
        super().__init__(Graph())
        self.recording = recording

    def apply(self, op: TypedOp, inputs: Sequence[Value], attrs: Mapping[str, Any]) -> Value:
        op.infer(*[value.type for value in inputs], **attrs)
        assert isinstance(op, Primitive)
        kernel = kernel_for(op, attrs)
        data = np.asarray(QUIET.copy().run(kernel, *[value.data for value in inputs]))
        return remember(op, inputs, attrs, data) if self.recording else Value.constant(data)


def remember(
    op: Op, inputs: Sequence[Value], attrs: Mapping[str, Any], data: Array, known: TensorType | None = None
) -> Value:
    """The value for a step's result. It is tracked if an operand is. A `known` type spares working that out."""
    known = known or TensorType(data.dtype, data.shape)
    if Tracked not in map(type, inputs) or not is_inexact(data.dtype):
        return Value(known, "", data)
    read = read_by_rules(op, attrs)
    histories, saved = [], [data if read is None or 0 in read else None]
    for position, value in enumerate(inputs, 1):
        histories.append(history_of(value))
        saved.append(value.data if read is None or position in read else None)
    return Tracked(History(known, TapeEntry(op, histories, attrs, saved)), data)


def history_of(value: Value) -> Value:
    """Of a value that has none, only the type is left."""
    return value.history if type(value) is Tracked else Value(value.type)


def restored(history: Value | None, data: Array) -> Value:
    return Tracked(history, data) if isinstance(history, History) else Value.constant(data)


def check_unchanged(arrays: Iterable[Array], time: int) -> None:
    for array in arrays if write_clock() != time else ():
        if written_since(array, time):
            raise StateError(
                f"a tensor of type {TensorType(array.dtype, array.shape)} that the gradient needs was changed in place "
                "after it was used; change a clone() of it instead"
            )
