"""Runs a Python function once on tensors without data, and keeps the program that this records."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from oarlock.errors import OperandError
from oarlock.ir import Graph, Value
from oarlock.ir.regions import asserts
from oarlock.paddle.autograd import PyLayer, enable_grad, grad, is_grad_enabled
from oarlock.paddle.autograd.py_layer import PyLayerContext
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.traced_sizes import TracingRecorder
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.static.extraction import Extraction
from oarlock.paddle.static.inputs import InputSpec
from oarlock.paddle.static.nests import leaves, with_leaves
from oarlock.paddle.static.replay import replay
from oarlock.paddle.static.runner import ProgramRunner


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
        buffers = [dict(layer._buffers) for layer in layers]
        try:
            with recorder.active():
                self._returned = recorder.converted(function)(*args, **kwargs)
                recorder.check_results(self._returned)
                self.outputs = [recorder.snapshot(tensor) for tensor in leaves(self._returned, Tensor)]
            # Effects that a compiled run would not repeat.
            self.has_side_effects = (
                bool(recorder.taken_over)
                or any(x._value is not y._value for x, y in zip(given, self.inputs, strict=True))
                or any(_ids(layer._buffers) != _ids(before) for layer, before in zip(layers, buffers, strict=True))
            )
        finally:
            for layer, before in zip(layers, buffers, strict=True):
                vars(layer)["_buffers"] = before
            for tensor, original in recorder.taken_over:
                tensor._data, tensor._value, tensor._wants_gradient = original._data, None, False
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

    def _captured_kinds(self) -> list[object]:
        return [(x._array.dtype, x._array.shape, x.stop_gradient) for x in self.recorder.captured.values()]

    @property
    def is_current(self) -> bool:
        return self._captured_kinds() == self._traced_with

    @property
    def can_run_compiled(self) -> bool:
        """A gradient comes from making the calls again, which must then give the same, and change nothing."""
        repeatable = not (self.recorder.may_be_random or self.recorder.updates)
        return not self.has_side_effects and (repeatable or not self.wants_gradient)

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


def _ids(members: dict[str, Any]) -> dict[str, int]:
    return {name: id(member) for name, member in members.items()}
