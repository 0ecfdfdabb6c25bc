"""Runs one legacy operator, or its gradient: compiled for a back end, or eagerly."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from oarlock import primitives as p
from oarlock.autodiff import gradients
from oarlock.backends.interface import Call, Step
from oarlock.backends.onednn.library import ONEDNN_VARIABLE, find_library
from oarlock.compiler.graphs import compile_graph
from oarlock.engine.building import engine_for
from oarlock.errors import UnsupportedError
from oarlock.ir import Array, Graph, Origin, TensorType, Value
from oarlock.ir.builder import DependsOnDataError
from oarlock.ir.rewrite import remove_dead_nodes
from oarlock.ir.sizes import symbols_of
from oarlock.ir.types import UNKNOWN, is_inexact
from oarlock.operators import Operator
from oarlock.options.options import BACKENDS, check_options
from oarlock.paddle.autograd import grad, set_grad_enabled
from oarlock.paddle.core.dispatch import RECORDER, apply_all
from oarlock.paddle.core.tensor import Tensor
from oarlock.primitives.folding import FoldingBuilder
from oarlock.primitives.random_numbers import GENERATOR
from oarlock.testing.legacy_call import LegacyCall, call_operator

Variables = Mapping[str, Array]
Compiled = Callable[[Variables], list[Array]]

# The most elements of a floating-point input that may be an argument rather than data, such as a scale.
_MOST_SETTINGS = 16
_FIRST_STATE = np.random.PCG64(0).state


class FallbackError(AssertionError):
    """The back end that was asked for left some of the work to another."""


@dataclass
class Differentiation:
    inputs: Sequence[str]
    # The gradient of each result, or None where the loss does not use it.
    seeds: Sequence[Array | None]


def compile_call(
    call: LegacyCall,
    variables: Variables,
    backend: str,
    differentiation: Differentiation | None = None,
    precision: str = "fp32",
) -> Compiled:
    """The function gives the results, or else the gradients. Raises `FallbackError` unless `backend` does it all."""
    try:
        plan = compile_graph(lower_call(call, variables, differentiation), check_options(backend, precision))
    except DependsOnDataError:
        return _compile_as_model(call, variables, backend, differentiation, precision)
    _require_backend(call, plan.steps, backend)
    return lambda arrays: plan.run([arrays[name] for name in plan.inputs], Call({}, threads=1))


def _compile_as_model(
    call: LegacyCall, variables: Variables, backend: str, differentiation: Differentiation | None, precision: str
) -> Compiled:
    """Where sizes depend on the data, it takes an engine to read them, and to compile variants."""

    def function(inputs: Sequence[Value]) -> list[Value]:
        return _results(call, dict(zip(variables, inputs, strict=True)), differentiation)

    inputs = [Value(TensorType(array.dtype, array.shape), name) for name, array in variables.items()]
    outputs = [
        Value(TensorType(array.dtype, (UNKNOWN,) * array.ndim), str(position))
        for position, array in enumerate(run_eagerly(call, variables, differentiation))
    ]
    node = Operator(call.op_type, function).make_node({"inputs": inputs}, outputs, Origin(call.op_type))
    program = Graph(inputs, [node])
    program.outputs, program.output_names = outputs, [value.name for value in outputs]
    engine = engine_for(program, backend=backend, precision=precision, threads=1)
    _require_backend(call, [step for step in engine.explain(variables) if step.backend != "engine"], backend)
    return lambda arrays: list(engine.run(arrays).values())


def with_same_draws(run: Compiled) -> Compiled:
    """Every such run draws the same random numbers, so that a random operator has differences."""

    def repeatable(variables: Variables) -> list[Array]:
        state, GENERATOR.bit_generator.state = GENERATOR.bit_generator.state, _FIRST_STATE
        try:
            return run(variables)
        finally:
            GENERATOR.bit_generator.state = state

    return repeatable


def _require_backend(call: LegacyCall, steps: Sequence[Step], backend: str) -> None:
    # oneDNN has no kernels for what surrounds its primitives, such as a change of layout.
    helpers = ["cpu"] if any(step.backend == backend == "onednn" for step in steps) else []
    for step in steps:
        if step.backend not in (backend, *helpers):
            raise FallbackError(f"{call.op_type}: {step.kernel} ran on {step.backend}, not {backend}: {step.reason}")


def compile_everywhere(
    call: LegacyCall,
    variables: Variables,
    backends: Sequence[str] | None,
    differentiation: Differentiation | None = None,
) -> dict[str, Compiled]:
    """Each of `backends` must take the operator. With None, any that declines it is left out."""
    compiled = {}
    for backend in backends or (*BACKENDS, *(["onednn"] if asks_for_onednn(call) and _has_onednn() else [])):
        try:
            compiled[backend] = compile_call(call, variables, backend, differentiation)
        except FallbackError:
            if backends:
                raise
    return compiled


def asks_for_onednn(call: LegacyCall) -> bool:
    return bool(call.attrs.get("use_mkldnn") or call.attrs.get("use_onednn"))


def _has_onednn() -> bool:
    """A library that the user has named must load, or a mistake in its path would skip the checks unseen."""
    try:
        find_library()
    except UnsupportedError:
        if os.environ.get(ONEDNN_VARIABLE):
            raise
        return False
    return True


def lower_call(call: LegacyCall, variables: Variables, differentiation: Differentiation | None = None) -> Graph:
    try:
        return _lowered(call, variables, (), differentiation)
    except UnsupportedError:
        # Axes, bounds and the like decide shapes, so the compiler must know their values.
        settings = [
            name for name, array in variables.items() if not is_inexact(array.dtype) or array.size <= _MOST_SETTINGS
        ]
        fed = {*call.slots.get("X", ()), *(differentiation.inputs if differentiation else ())}
        fed |= set() if call.main_input is None or call.makes_from_sizes else {call.main_input}
        return _lowered(call, variables, set(settings) - fed, differentiation)


def _lowered(
    call: LegacyCall, variables: Variables, constants: Collection[str], differentiation: Differentiation | None
) -> Graph:
    values = {
        name: Value(TensorType(array.dtype, array.shape), name, array if name in constants else None)
        for name, array in variables.items()
    }
    graph = Graph([value for value in values.values() if value.data is None])
    builder = FoldingBuilder(graph)
    builder.origin = Origin(call.op_type)
    with builder.active():
        graph.outputs = _results(call, values, differentiation)
    if any(symbols_of(size) for node in graph.nodes for value in node.outputs for size in value.shape):
        raise DependsOnDataError(f"the sizes that {call.op_type} gives depend on its data")
    graph.output_names = list(map(str, range(len(graph.outputs))))
    remove_dead_nodes(graph)
    return graph


def _results(call: LegacyCall, values: Mapping[str, Value], differentiation: Differentiation | None) -> list[Value]:
    results = call_operator(*call.bound(values))
    if differentiation is None:
        return results
    wanted = [values[name] for name in differentiation.inputs]
    used = [pair for pair in zip(results, differentiation.seeds, strict=True) if pair[1] is not None]
    seeds = [p.reshaped(Value.constant(np.asarray(seed)), result.shape) for result, seed in used]
    found = gradients([result for result, _ in used], seeds, wanted.__contains__)
    return [found.get(value) or p.full(value.shape, 0, value.dtype) for value in wanted]


def run_eagerly(call: LegacyCall, variables: Variables, differentiation: Differentiation | None = None) -> list[Array]:
    tensors = {name: Tensor._holding(array.copy()) for name, array in variables.items()}
    wanted = [tensors[name] for name in differentiation.inputs] if differentiation else []
    for tensor in wanted:
        tensor.stop_gradient = False
    with _eager_mode():
        operator, arguments = call.bound(tensors)
        results = apply_all(operator, **arguments)
        if differentiation is None:
            return [result._array for result in results]
        used = [
            (result, Tensor._holding(seed))
            for result, seed in zip(results, differentiation.seeds, strict=True)
            if seed is not None and not result.stop_gradient
        ]
        outputs, seeds = [result for result, _ in used], [seed for _, seed in used]
        found = grad(outputs, wanted, seeds, allow_unused=True) if used else [None] * len(wanted)
    return [np.zeros_like(x._array) if dx is None else dx._array for x, dx in zip(wanted, found, strict=True)]


@contextmanager
def _eager_mode() -> Iterator[None]:
    """Paddle's operator tests often switch to static mode when they are imported."""
    token = RECORDER.set(None)
    try:
        with set_grad_enabled(True):
            yield
    finally:
        RECORDER.reset(token)
