"""`to_static` for layers in training: one compiled forward pass and one backward pass, with the weights as inputs."""

import inspect
import itertools
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from oarlock.errors import UnsupportedError
from oarlock.ir.types import UNKNOWN
from oarlock.paddle.autograd import is_grad_enabled
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.surroundings import Surroundings
from oarlock.paddle.jit.tracing import Trace, key_of
from oarlock.paddle.jit.training_step import TrainingStep
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.static.inputs import InputSpec
from oarlock.paddle.static.nests import leaves, with_leaves

# A function that needs more traces than this would spend its time compiling, so further calls run eagerly.
MOST_RETRACES = 12


class _Attempt(NamedTuple):
    key: Hashable
    surroundings: Surroundings
    step: TrainingStep | None

    def is_for(self, key: Hashable) -> bool:
        return key == self.key and not self.surroundings.have_changed and (not self.step or self.step.trace.is_current)


def is_training(layers: Sequence[Layer]) -> bool:
    weights = (weight for layer in layers if layer.training for weight in layer._parameters.values())
    return is_grad_enabled() and any(weight is not None and weight.trainable for weight in weights)


class Training:
    """The compiled steps of one function."""

    def __init__(self, function: Callable[..., Any], warns: bool = True) -> None:
        self._function, self._warns = function, warns
        self._attempts: list[_Attempt] = []
        # For each input, by its position and rank: its sizes, which are unknown once they have changed.
        self._shapes: dict[tuple[int, int], list[int]] = {}

    def step_for(
        self, arguments: inspect.BoundArguments, inputs: Sequence[Tensor], layers: Sequence[Layer]
    ) -> TrainingStep | None:
        """One that is ready for these inputs. None if only the function itself can give the right effects."""
        if any(0 in tensor.shape for tensor in inputs):
            return None
        for specs in self._open_specs(leaves(arguments.arguments, InputSpec), inputs):
            opened = inspect.BoundArguments(arguments.signature, with_leaves(arguments.arguments, InputSpec, specs))
            key = key_of(opened, layers)
            if (attempt := next((each for each in self._attempts if each.is_for(key)), None)) is None:
                if len(self._attempts) >= MOST_RETRACES:
                    continue
                surroundings = Surroundings([self._function, *layers, *leaves(opened.arguments)])
                warns = self._warns and all(UNKNOWN not in spec.shape for spec in specs)
                attempt = _Attempt(key, surroundings, self._traced(opened, layers, surroundings, warns))
                self._attempts.append(attempt)
            if attempt.step is not None and attempt.step.prepare(inputs):
                return attempt.step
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

    def _traced(
        self, arguments: inspect.BoundArguments, layers: Sequence[Layer], surroundings: Surroundings, warns: bool
    ) -> TrainingStep | None:
        """A function that changes its surroundings must run for each call."""
        if not surroundings.can_be_restored:
            return None
        try:
            trace = Trace(self._function, arguments, layers, full_graph=False)
            if trace.has_side_effects or surroundings.have_changed or surroundings.were_drawn_from:
                return None
            for stored in trace.stored:
                surroundings.overlook(stored.table, stored.name)
            return None if trace.reads_weights or not trace.returns_faithfully else TrainingStep(trace)
        except Exception as error:
            if warns and not isinstance(error, UnsupportedError):
                warnings.warn(f"to_static runs a function eagerly, as it cannot be traced: {error}", stacklevel=4)
            return None
        finally:
            surroundings.restore()
