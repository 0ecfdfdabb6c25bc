"""One trace for calls that differ only in their sizes. A growing sequence would otherwise be traced at each step."""

import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from oarlock.errors import OarlockError
from oarlock.ir import Graph, Symbol, TensorType
from oarlock.ir.sizes import Expr
from oarlock.paddle.core.call_arguments import call_operator, describe
from oarlock.paddle.core.compiled.excess import excess_of
from oarlock.paddle.core.numpy_kernels import at_sizes, kernel_for
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.core.trace_cache import MOST_TRACED_CALLS, TracedCall, replay_of, traced_graph
from oarlock.recent import Recent

# A general trace costs about as much as this many for fixed sizes.
SIZES_BEFORE_GENERALISING = 3
# Operators treat sizes of 0 and 1 apart, so those stay as they are.
_LEAST = 2
_SIZE_PARAMETERS = {"arange": ("start", "end"), "expand": ("shape",), "full": ("shape",), "reshape": ("shape",)}


class _GeneralTrace:
    def __init__(self, graph: Graph, symbols: list[Symbol]) -> None:
        self.replay, self._symbols = replay_of(graph), symbols
        self._conditions = list(graph.guards)
        self._excess = excess_of(graph)
        self._sized_steps = [
            position for position, step in enumerate(self.replay.steps) if any(map(_is_symbolic, step.attrs.values()))
        ]

    def at(self, numbers: Iterable[int]) -> TracedCall | None:
        """None for sizes that break a guard."""
        sizes = dict(zip(self._symbols, numbers, strict=True))
        excess = self._excess.worth_saving(sizes)
        if not (self._conditions or self._sized_steps or excess):
            return self.replay
        if not all(condition.holds(sizes) for condition in self._conditions):
            return None
        steps = self.replay.steps.copy()
        for position in self._sized_steps:
            step = steps[position]
            attrs = at_sizes(step.attrs, sizes)
            steps[position] = step._replace(attrs=attrs, kernel=kernel_for(step.op, attrs))
        return replace(self.replay, steps=steps, excess=excess)


@dataclass
class _Family:
    """Calls that are alike but for their sizes, and in which the same sizes are equal."""

    traces_made: int = 0
    general: _GeneralTrace | None = None


_families: Recent[Hashable, _Family] = Recent(MOST_TRACED_CALLS)


def trace_call(name: str, arguments: Mapping[str, Any]) -> TracedCall | None:
    """None where what the operator does, or the shape of a result, depends on the operands' data."""
    numbers: dict[int, int] = {}

    def renumbered(size: int) -> int:
        return size if size < _LEAST else numbers.setdefault(size, _LEAST + len(numbers))

    tensors: list[Tensor] = []
    parts: list[Any] = [name, *arguments]
    describe(_with_sizes(name, arguments, renumbered).values(), parts, tensors)
    for position, part in enumerate(parts):
        if part is Tensor:
            parts[position + 2] = tuple(map(renumbered, parts[position + 2]))
    if (family := _families.get(key := tuple(parts))) is None:
        family = _families[key] = _Family()
    if family.general is not None and (traced := family.general.at(numbers)) is not None:
        return traced
    types = [tensor._type for tensor in tensors]
    graph = traced_graph(functools.partial(call_operator, name, arguments), types)
    traced = None if graph is None else replace(replay_of(graph), excess=excess_of(graph).worth_saving({}))
    family.traces_made += 1
    if traced is not None and family.traces_made == SIZES_BEFORE_GENERALISING:
        family.general = _generalise(name, arguments, types, numbers, traced)
    return traced


def _generalise(
    name: str, arguments: Mapping[str, Any], types: list[TensorType], numbers: Iterable[int], fixed: TracedCall
) -> _GeneralTrace | None:
    """None if the operator needs to know its sizes, or would compute in another way without them."""
    symbols = {size: Symbol(f"size{position}", _LEAST, likely=size) for position, size in enumerate(numbers)}

    def symbolic(size: Any) -> Any:
        return symbols[size].size if size in symbols else size

    function = functools.partial(call_operator, name, _with_sizes(name, arguments, symbolic))
    try:
        graph = traced_graph(function, [type.with_shape(map(symbolic, type.shape)) for type in types])
    except (OarlockError, TypeError):
        return None
    if graph is None:
        return None
    general = _GeneralTrace(graph, list(symbols.values()))
    # Without operands, the fixed trace has folded its steps into a constant.
    return general if not types or _method(general.replay) == _method(fixed) else None


def _method(traced: TracedCall) -> object:
    constants = [(value.type, value.data.tobytes()) for value in traced.constants if value.data is not None]
    return [(step.op, step.reads) for step in traced.steps], constants, traced.results


def _with_sizes(name: str, arguments: Mapping[str, Any], change: Callable[[int], Any]) -> Mapping[str, Any]:
    """Changes the sizes that are given as numbers."""
    if name not in _SIZE_PARAMETERS:
        return arguments
    changed = dict(arguments)
    for parameter in _SIZE_PARAMETERS[name]:
        given = arguments[parameter]
        if isinstance(given, list | tuple):
            changed[parameter] = [change(size) if type(size) is int else size for size in given]
        elif type(given) is int:
            changed[parameter] = change(given)
    return changed


def _is_symbolic(attribute: Any) -> bool:
    return any(map(_is_symbolic, attribute)) if type(attribute) is tuple else type(attribute) is Expr
