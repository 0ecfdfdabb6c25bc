"""Runs a Python function once on tensors without data, and keeps the program that this records."""

import functools
import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Graph, Value
from oarlock.ir.regions import asserts
from oarlock.paddle.autograd import PyLayer, enable_grad, grad, is_grad_enabled
from oarlock.paddle.autograd.py_layer import PyLayerContext
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.dtypes import get_default_dtype
from oarlock.paddle.core.tensor import READ_BY_PYTHON, Tensor
from oarlock.paddle.core.write_times import is_lent, write_clock, written_since
from oarlock.paddle.jit.traced_sizes import TracingRecorder
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.static.extraction import Extraction, nodes_behind
from oarlock.paddle.static.inputs import InputSpec
from oarlock.paddle.static.nests import describe, leaves, with_leaves
from oarlock.paddle.static.replay import replay
from oarlock.paddle.static.runner import ProgramRunner


class Stored(NamedTuple):
    """A tensor that the function puts in the place of one of a layer's, as `weight_norm` does."""

    table: dict[str, Any]
    name: str
    tensor: Tensor


class Trace:
    """`arguments` has a spec in the place of each input. `layers` are put back as they were afterwards."""

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: inspect.BoundArguments,
        layers: Sequence[Layer],
        full_graph: bool = True,
    ) -> None:
        self.recorder = recorder = TracingRecorder()
        recorder.full_graph = full_graph
        self.inputs = list(self._declare(arguments))
        given = list(map(recorder.snapshot, self.inputs))
        args, kwargs = with_leaves((arguments.args, arguments.kwargs), InputSpec, given)
        buffers = [(layer._buffers, dict(layer._buffers)) for layer in layers]
        tables = [*buffers, *((vars(layer), dict(vars(layer))) for layer in layers)]
        handed_over = leaves((args, kwargs))
        read: list[Tensor] = []
        token = READ_BY_PYTHON.set(read)
        try:
            with recorder.active():
                self._returned = recorder.converted(function)(*args, **kwargs)
                recorder.check_results(self._returned)
                self.outputs = [recorder.snapshot(tensor) for tensor in leaves(self._returned, Tensor)]
                self.stored = [stored for table, before in tables for stored in self._stored_in(table, before, read)]
            self._replaces_buffers = any(stored.table is x._buffers for stored in self.stored for x in layers)
            for table, before in tables:
                table.update((x.name, before[x.name]) for x in self.stored if x.table is table)
            # Effects that a compiled run would not repeat.
            self.has_side_effects = (
                bool(recorder.taken_over)
                or recorder.differs_from_eager
                or any(recorder.captured[constant] is x for constant in recorder.updates for x in read)
                or any(x._value is not y._value for x, y in zip(given, self.inputs, strict=True))
                or list(map(id, leaves((args, kwargs)))) != list(map(id, handed_over))
                or any(_ids(table) != _ids(before) for table, before in buffers)
            )
        finally:
            READ_BY_PYTHON.reset(token)
            for table, before in buffers:
                if _ids(table) != _ids(before):
                    table.clear()
                    table.update(before)
            for tensor, original in recorder.taken_over:
                tensor._data, tensor._value, tensor._wants_gradient = original._data, None, False
        self._read, self._time = [(tensor, tensor._array) for tensor in read], write_clock()
        self.reads_weights = not all(tensor.stop_gradient for tensor in read)
        self._arguments, self._traced_with = arguments, self._captured_kinds()
        self.wants_gradient = is_grad_enabled() and not all(output.stop_gradient for output in self.outputs)

    def _declare(self, arguments: inspect.BoundArguments) -> Iterator[Tensor]:
        names: set[str] = set()
        for parameter, argument in arguments.arguments.items():
            specs = leaves(argument, InputSpec)
            for position, spec in enumerate(specs):
                name = spec.name or (parameter if spec is argument else f"{parameter}_{position}")
                if name in names:
                    raise OperandError(f"two inputs are named {name!r}; give each InputSpec a name of its own")
                names.add(name)
                tensor = self.recorder.add_input(name, spec._type)
                tensor.stop_gradient = spec.stop_gradient
                yield tensor

    def _stored_in(self, table: dict[str, Any], before: dict[str, Any], read: list[Tensor]) -> Iterator[Stored]:
        """Not where it reads the earlier tensor, which would be another for each call."""
        replaced = {name: x for name, x in table.items() if isinstance(x, Tensor) and self.recorder.knows(x)}
        for name, tensor in replaced.items():
            earlier, used = before.get(name), (*self.recorder.captured.values(), *read)
            if isinstance(earlier, Tensor) and not any(earlier is x for x in used):
                yield Stored(table, name, self.recorder.snapshot(tensor))

    def _captured_kinds(self) -> list[object]:
        captured = [(x._array.dtype, x._array.shape, x.stop_gradient) for x in self.recorder.captured.values()]
        return [*captured, *(getattr(stored.table.get(stored.name), "_type", None) for stored in self.stored)]

    @property
    def is_current(self) -> bool:
        return self._captured_kinds() == self._traced_with and not any(
            tensor._data is not array or is_lent(array) or written_since(array, self._time)
            for tensor, array in self._read
        )

    @property
    def can_run_compiled(self) -> bool:
        """A gradient comes from making the calls again, which must then give the same, and change nothing."""
        repeatable = not (self.recorder.may_be_random or self.recorder.updates)
        return not (self.has_side_effects or self._replaces_buffers) and (repeatable or not self.wants_gradient)

    @property
    def returns_faithfully(self) -> bool:
        """Not where an object may hide tensors, or where a result is a tensor that eager mode gives as a number."""
        if not all(isinstance(leaf, Tensor | np.number | float | int | str | None) for leaf in leaves(self._returned)):
            return False
        nodes = self.recorder.graph.nodes
        shapes = {node.output for node in nodes if node.op.name == "shape64"}
        for value in (self.recorder.value_of(output) for output in self.outputs if output.ndim == 0):
            sources = {x for node in nodes_behind(nodes, [value], shapes) for x in node.inputs}
            if sources & shapes and not any(x.node is None and x.data is None for x in sources):
                return False
        return True

    def run(self, inputs: Sequence[Tensor]) -> Any:
        if self.wants_gradient:
            weights = [tensor for tensor in self.extracted[1].values() if not tensor.stop_gradient]
            results = _CompiledCall.apply(self, *inputs, *weights)
        else:
            results = self.run_compiled(inputs)
        return self.returning(results)

    def returning(self, results: Sequence[Tensor]) -> Any:
        return with_leaves(self._returned, Tensor, results)

    def run_compiled(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        if not (self.outputs or self.recorder.updates or any(map(asserts, self.recorder.graph.nodes))):
            return []
        feeds = {declared.name: given._array for declared, given in zip(self.inputs, inputs, strict=True)}
        return list(map(Tensor._holding, self._runner.run(feeds)))

    @functools.cached_property
    def _runner(self) -> ProgramRunner:
        return ProgramRunner(self.recorder, list(map(self.recorder.value_of, self.outputs)))

    @functools.cached_property
    def extracted(self) -> tuple[Graph, dict[Value, Tensor]]:
        outputs = list(map(self.recorder.value_of, self.outputs))
        extraction = Extraction(self.recorder, outputs, {self.recorder.value_of(x): x.name for x in self.inputs})
        return extraction.graph, {copy: self.recorder.captured[value] for value, copy in extraction.constants.items()}


class _CompiledCall(PyLayer):
    """Compiled code keeps nothing for a gradient. If one is asked for after all, the calls are made again eagerly."""

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> list[Tensor]:
        trace, *tensors = args
        ctx.save_for_backward(trace, *tensors)
        results: list[Tensor] = trace.run_compiled(tensors[: len(trace.inputs)])
        ctx.mark_non_differentiable(
            *(x for x, traced in zip(results, trace.outputs, strict=True) if traced.stop_gradient)
        )
        return results

    @staticmethod
    def backward(ctx: PyLayerContext, *args: Any) -> list[Tensor | None]:
        trace, *tensors = ctx.saved_tensor()
        count = len(trace.inputs)
        with enable_grad():
            # Tensors of their own, since an input may also be a weight, or depend on one.
            inputs = [apply("assign", x) for x in tensors]
            graph, constants = trace.extracted
            copies = dict(zip(map(id, tensors[count:]), inputs[count:], strict=True))
            outputs = replay(graph, inputs[:count], {value: copies.get(id(x), x) for value, x in constants.items()})
        pairs = [(output, seed) for output, seed in zip(outputs, args, strict=True) if not output.stop_gradient]
        ends, seeds = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        return grad(ends, inputs, seeds, create_graph=is_grad_enabled(), allow_unused=True)


def key_of(arguments: inspect.BoundArguments, layers: Sequence[Layer]) -> Hashable:
    """What a trace depends on, besides its surroundings."""
    modes = (layer.training for layer in layers)
    return describe(arguments.arguments, _describe_leaf), is_grad_enabled(), get_default_dtype(), *modes


def _describe_leaf(leaf: Any) -> Hashable:
    """A trace keeps its arguments alive, so an id is not reused meanwhile."""
    return (type(leaf), leaf) if isinstance(leaf, Hashable) else id(leaf)


def _ids(members: dict[str, Any]) -> dict[str, int]:
    return {name: id(member) for name, member in members.items()}
