"""`to_static`: functions that are traced for each kind of arguments, and then run compiled."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, UnsupportedError
from oarlock.paddle.autograd import is_grad_enabled
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.core.dispatch import CASTING, RECORDER
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.surroundings import STATIC_METHODS, Surroundings
from oarlock.paddle.jit.switches import is_enabled
from oarlock.paddle.jit.tracing import Trace, key_of
from oarlock.paddle.jit.training import MOST_RETRACES, Training, is_training
from oarlock.paddle.jit.training_parts import Parts
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.static.hints import BuildStrategy
from oarlock.paddle.static.inputs import InputSpec
from oarlock.paddle.static.nests import leaves, map_leaves, with_leaves
from oarlock.recent import Recent

_MOST_TRACES = 64


class _Traced(NamedTuple):
    surroundings: Surroundings
    trace: Trace | None
    # How many went out of date before it.
    retraces: int

    @property
    def is_current(self) -> bool:
        return not self.surroundings.have_changed and (self.trace is None or self.trace.is_current)


class StaticFunction:
    """It runs the Python function itself where compiled code could not give the same gradients or effects."""

    def __init__(self, function: Callable[..., Any], input_spec: Sequence[Any] | None, full_graph: bool = True) -> None:
        if not isinstance(input_spec, list | tuple | None):
            raise ArgumentTypeError(f"input_spec is a list with an entry for each argument, not {input_spec!r}")
        functools.update_wrapper(self, function, updated=())
        self.dygraph_function, self.input_spec, self.full_graph = function, input_spec, full_graph
        self.signature = inspect.signature(function)
        # Those of the latest call, with specs in place of the tensors.
        self.last_arguments: inspect.BoundArguments | None = None
        self._traces: Recent[Hashable, _Traced] = Recent(_MOST_TRACES)
        self._training, self._parts = Training(function), Parts()

    def __get__(self, instance: object, owner: type | None = None) -> StaticFunction:
        if instance is None:
            return self
        function, bound = self.dygraph_function, vars(instance).setdefault(STATIC_METHODS, {})
        if (name := f"{function.__module__}.{function.__qualname__}") not in bound:
            bound[name] = StaticFunction(function.__get__(instance), self.input_spec, self.full_graph)
        found: StaticFunction = bound[name]
        return found

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_training": Training(self.dygraph_function)}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (recorder := RECORDER.get()) is not None:
            return recorder.converted(self.dygraph_function)(*args, **kwargs)
        if not is_enabled() or CASTING.get() is not None:
            return self.dygraph_function(*args, **kwargs)
        if leaves((args, kwargs), np.ndarray):
            args, kwargs = map_leaves(lambda x: to_tensor(x) if isinstance(x, np.ndarray) else x, (args, kwargs))
        arguments = self.signature.bind(*args, **kwargs)
        inputs = leaves(arguments.arguments, Tensor)
        arguments.arguments = with_leaves(arguments.arguments, Tensor, self._specs_for(arguments, inputs))
        self.last_arguments = arguments
        layers = layers_used_by(self.dygraph_function, arguments)
        if is_training(layers):
            step = self._training.step_for(arguments, inputs, layers)
            return self._parts.run(self.dygraph_function, *args, **kwargs) if step is None else step.run(inputs)
        trace = self._trace_for(arguments, layers)
        return self.dygraph_function(*args, **kwargs) if trace is None else trace.run(inputs)

    def _specs_for(self, arguments: inspect.BoundArguments, inputs: Sequence[Tensor]) -> list[InputSpec]:
        declared: list[InputSpec | None] = []
        given = self.signature.bind_partial(*self.input_spec or ()).arguments
        for name, argument in arguments.arguments.items():
            tensors, specs = leaves(argument, Tensor), leaves(map_leaves(as_spec, given.get(name)), InputSpec)
            if specs and tensors and len(specs) != len(tensors):
                raise OperandError(f"input_spec has {len(specs)} tensors for {name!r}, but it holds {len(tensors)}")
            declared += specs if specs and tensors else [None] * len(tensors)
        return [_spec_for(tensor, spec) for tensor, spec in zip(inputs, declared, strict=True)]

    def _trace_for(self, arguments: inspect.BoundArguments, layers: Sequence[Layer]) -> Trace | None:
        known = self._traces.get(key := key_of(arguments, layers))
        if known is not None and known.is_current:
            return known.trace
        if (retraces := 0 if known is None else known.retraces + 1) > MOST_RETRACES:
            return None
        surroundings = Surroundings([self.dygraph_function, *layers, *leaves(arguments.arguments)])
        trace = self._traced(arguments, layers)
        if trace is None:
            surroundings.restore()
        surroundings.overlook_changes()
        self._traces[key] = _Traced(surroundings, trace, retraces)
        return trace

    def _traced(self, arguments: inspect.BoundArguments, layers: Sequence[Layer]) -> Trace | None:
        try:
            trace = Trace(self.dygraph_function, arguments, layers, self.full_graph)
        except Exception as error:
            # A PyLayer's gradient exists only in eager mode, which is no news.
            if not (isinstance(error, UnsupportedError) and is_grad_enabled()):
                if self.full_graph:
                    raise
                warnings.warn(f"to_static runs a function eagerly, as it cannot be traced: {error}", stacklevel=4)
            return None
        return trace if trace.can_run_compiled else None


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: BuildStrategy | None = None,
    backend: str | None = None,
    *,
    full_graph: bool | None = None,
) -> Any:
    """Takes a function, a method or a layer, or serves as a decorator. What cannot be traced runs eagerly, unless
    `full_graph` is set.

    The arguments' shapes are compiled in, except for the sizes that `input_spec` leaves open.
    """
    if not isinstance(build_strategy, BuildStrategy | None) or backend not in (None, "CINN"):
        raise UnsupportedError("to_static has one compiler, and takes no other backend or kind of build_strategy")
    if function is None:
        return functools.partial(to_static, input_spec=input_spec, full_graph=full_graph)
    if isinstance(function, Layer):
        vars(function)["forward"] = to_static(function.forward, input_spec, full_graph=full_graph)
        return function
    if isinstance(function, StaticFunction):
        function, input_spec = function.dygraph_function, function.input_spec if input_spec is None else input_spec
    if not callable(function):
        raise ArgumentTypeError(f"to_static takes a function or a layer, not {type(function).__name__}")
    return StaticFunction(function, input_spec, bool(full_graph))


def as_spec(item: Any) -> Any:
    return InputSpec(item.shape, item.dtype) if isinstance(item, Tensor | np.ndarray) else item


def layers_used_by(function: Callable[..., Any], arguments: inspect.BoundArguments) -> list[Layer]:
    """The layers that it belongs to, is given, or names, with their sublayers."""
    named = [getattr(function, "__self__", function)]
    if inspect.isfunction(function):
        named += [function.__globals__.get(name) for name in function.__code__.co_names]
        named += inspect.getclosurevars(function).nonlocals.values() if function.__closure__ else ()
    roots = [item for item in named if isinstance(item, Layer)] + leaves(arguments.arguments, Layer)
    return [layer for root in roots for layer in root.sublayers(include_self=True)]


def _spec_for(tensor: Tensor, declared: InputSpec | None) -> InputSpec:
    if declared is None:
        return InputSpec(tensor.shape, tensor.dtype, None, tensor.stop_gradient)
    if tensor.dtype != declared.dtype or tensor.ndim != len(declared.shape):
        raise OperandError(f"a tensor of type {tensor._type} does not fit its input_spec, {declared._type}")
    # Paddle runs any sizes. The function may have read the declared ones, so it is traced again without them.
    shape = [size if size == given else -1 for size, given in zip(declared.shape, tensor.shape, strict=True)]
    return InputSpec(shape, declared.dtype, declared.name, tensor.stop_gradient)
