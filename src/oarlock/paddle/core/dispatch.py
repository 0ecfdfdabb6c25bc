"""Takes a call of the API to its operator: at once in eager mode, and into a program in static mode."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Array, Value
from oarlock.operators import OPERATORS, Operator
from oarlock.paddle.core.call_arguments import by_name, call_operator, describe, plain
from oarlock.paddle.core.compiled.hot_calls import run_if_hot
from oarlock.paddle.core.general_traces import trace_call
from oarlock.paddle.core.tape import GRAD_ENABLED, EagerBuilder, remember
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.core.trace_cache import MOST_TRACED_CALLS, TracedCall
from oarlock.paddle.core.views import eager_value, mark_view
from oarlock.recent import Recent

# Their results share the memory of their first operand. Every other operator's results have their own.
VIEW_OPERATORS = frozenset(
    ("flatten", "reshape", "slice", "squeeze", "strided_slice", "transpose", "unbind", "unsqueeze")
)


class Recorder(Protocol):
    """What takes the calls while a program is being built."""

    # Whether a function such as `add_` changes its argument, as it does in eager mode.
    works_in_place: bool

    def record(self, operator: Operator, arguments: Mapping[str, Any]) -> list[Tensor]:
        """The arguments hold tensors, in lists too. Eager ones among them are the program's constants."""

    def known_array(self, tensor: Tensor) -> Array | None:
        """Its value, if every run gives the same. Within a branch or a loop there is none."""

    def assign(self, target: Tensor, result: Tensor) -> None:
        """From here on, the program reads `result` wherever `target` is used."""

    def adopted(self, parameter: Tensor) -> Tensor:
        """What stands for a parameter that has just been made."""

    def converted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The form of the user's function that is to run."""


RECORDER: ContextVar[Recorder | None] = ContextVar("recorder", default=None)
# Under `amp.auto_cast`: from an eager call's name, operands and attributes to the operands and attributes to use.
CASTING: ContextVar[Callable[..., Any] | None] = ContextVar("casting", default=None)

_traced_calls: Recent[Hashable, TracedCall | None] = Recent(MOST_TRACED_CALLS)


def apply(name: str, /, *operands: Any, **attrs: Any) -> Tensor:
    """Calls the operator of that PIR name, and gives its first result. Dtypes among the arguments are NumPy's."""
    return dispatch(name, operands, attrs)[0]


def apply_all(name: str, /, *operands: Any, **attrs: Any) -> list[Tensor]:
    return dispatch(name, operands, attrs)


def dispatch(name: str, operands: Sequence[Any], attrs: Mapping[str, Any]) -> list[Tensor]:
    """A small eager call spends most of its time here, which is why the common case calls so little."""
    if (recorder := RECORDER.get()) is not None:
        return recorder.record(OPERATORS[name], plain(by_name(name, operands, attrs)))
    if (casting := CASTING.get()) is not None:
        operands, attrs = casting(name, operands, attrs)
    tensors: list[Tensor] = []
    parts: list[Any] = [name, *attrs]
    describe((*operands, *attrs.values()) if attrs else operands, parts, tensors)
    try:
        traced = _traced_calls[key := tuple(parts)]
    except KeyError:
        traced = _traced_calls[key] = trace_call(name, by_name(name, operands, attrs))

    arrays: list[Any] = []
    tracked = False
    for tensor in tensors:
        arrays.append(tensor._data)
        if tensor._value is not None or (tensor._base is not None and tensor._base._value is not None):
            tracked = GRAD_ENABLED.get()
    if traced is not None and traced.excess and (excess := traced.excess[tracked]):
        values = [eager_value(tensor) if tracked else Value.constant(tensor._array) for tensor in tensors]
        if hot := run_if_hot(name, by_name(name, operands, attrs), key, tensors, values, traced.filters, excess):
            return hot
    if traced is not None and not tracked:
        results = []
        for array in traced.compute(arrays):
            results.append(result := object.__new__(Tensor))
            result._data = array
    else:
        values = [eager_value(tensor) if tracked else Value.constant(tensor._array) for tensor in tensors]
        if traced is not None:
            made = traced.run_tracked(values)
        else:
            with EagerBuilder(tracked).active():
                made = call_operator(name, by_name(name, operands, attrs), values)
        results = [Tensor._of(_distinct(value) if value in values else value) for value in made]
    if traced is None or not traced.all_new:
        is_view = name in VIEW_OPERATORS
        for result in results:
            if traced is None or not traced.all_views:
                _settle_memory(result, is_view, tensors)
            elif is_view:
                mark_view(result, tensors[0])
            else:
                _take_copy(result)
    return results


def _distinct(operand: Value) -> Value:
    """For an operator that hands back its operand: the result still needs a history of its own."""
    assert operand.data is not None
    return remember(p.reshape, [operand], {"shape": operand.shape}, operand.data)


def _settle_memory(result: Tensor, is_view: bool, operands: Sequence[Tensor]) -> None:
    data = result._array
    shared = not data.flags.writeable
    for operand in operands:
        if data is operand._data or (data.base is not None and np.may_share_memory(data, operand._array)):
            if is_view and operand is operands[0]:
                mark_view(result, operand)
                return
            shared = True
    if shared:
        _take_copy(result)


def _take_copy(result: Tensor) -> None:
    result._data = result._array.copy()
    if result._value is not None:
        result._value.data = result._data
