"""`to_static` for layers in training: one compiled forward pass and one backward pass, with the weights as inputs."""

import inspect
import itertools
import random
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from oarlock.errors import UnsupportedError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.tracing import Trace
from oarlock.paddle.jit.training_step import TrainingStep
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.static.inputs import InputSpec
from oarlock.paddle.static.nests import leaves, with_leaves

# A function that needs more traces than this would spend its time compiling, so further calls run eagerly.
_MOST_TRACES = 12
_SETTINGS = frozenset((bool, int, float, str))


class Training:
    """The compiled steps of one function. `describe` gives all that a trace depends on, for some arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._steps: dict[Hashable, TrainingStep | None] = {}
        # For each input, by its position and rank: its sizes, which are unknown once they have changed.
        self._shapes: dict[tuple[int, int], list[int]] = {}

    def step_for(
        self,
        arguments: inspect.BoundArguments,
        inputs: Sequence[Tensor],
        layers: Sequence[Layer],
        describe: Callable[[inspect.BoundArguments], Hashable],
    ) -> TrainingStep | None:
        """One that is ready for these inputs. None if only the function itself can give the right effects."""
        if any(0 in tensor.shape for tensor in inputs):
            return None
        settings = _settings_of(layers)
        for specs in self._open_specs(leaves(arguments.arguments, InputSpec), inputs):
            opened = inspect.BoundArguments(arguments.signature, with_leaves(arguments.arguments, InputSpec, specs))
            step = self._steps.get(key := (describe(opened), settings))
            if key not in self._steps or (step is not None and not step.trace.is_current):
                if len(self._steps) >= _MOST_TRACES:
                    return None
                is_last = all(UNKNOWN not in spec.shape for spec in specs)
                step = self._steps[key] = self._traced(opened, layers, warns=is_last)
            if step is not None and step.prepare(inputs):
                return step
        return None

    def _open_specs(self, specs: Sequence[InputSpec], inputs: Sequence[Tensor]) -> Iterator[list[InputSpec]]:
        """First with the batch, the width and whatever has changed left open. Not all functions can take that."""
        usual, changed = [], []
        for position, (spec, tensor) in enumerate(zip(specs, inputs, strict=True)):
            known = self._shapes.setdefault((position, tensor.ndim), list(tensor.shape))
            known[:] = (size if size == given else UNKNOWN for size, given in zip(known, spec.shape, strict=True))
            changed.append(known)
            axes = (0, tensor.ndim - 1) if tensor.ndim > 2 else (0,)
            usual.append([UNKNOWN if axis in axes else size for axis, size in enumerate(known)])
        for shapes, _ in itertools.groupby((usual, changed, [list(tensor.shape) for tensor in inputs])):
            yield [InputSpec(shape, x.dtype, x.name, x.stop_gradient) for shape, x in zip(shapes, specs, strict=True)]

    def _traced(self, arguments: inspect.BoundArguments, layers: Sequence[Layer], warns: bool) -> TrainingStep | None:
        """A function that draws from Python's or NumPy's generator, or changes a layer, must run for each call."""
        before = [dict(vars(layer)) for layer in layers]
        settings, python_state, numpy_state = _settings_of(layers), random.getstate(), np.random.get_state()
        try:
            trace = Trace(self._function, arguments, layers, full_graph=False)
            draws = random.getstate() != python_state or not all(
                map(np.array_equal, np.random.get_state(), numpy_state)
            )
            keeps = any(isinstance(x, Tensor) and x._data is None for layer in layers for x in vars(layer).values())
            if draws or keeps or trace.has_side_effects or _settings_of(layers) != settings:
                raise UnsupportedError("it has effects beyond its results")
            return TrainingStep(trace)
        except Exception as error:
            for layer, members in zip(layers, before, strict=True):
                vars(layer).clear()
                vars(layer).update(members)
            random.setstate(python_state)
            np.random.set_state(numpy_state)
            if warns and not isinstance(error, UnsupportedError):
                warnings.warn(f"to_static runs a function eagerly, as it cannot be traced: {error}", stacklevel=4)
            return None


def _settings_of(layers: Sequence[Layer]) -> Hashable:
    """Such as a rate of dropout, which a schedule may change."""
    return tuple(value for layer in layers for value in vars(layer).values() if type(value) in _SETTINGS)
