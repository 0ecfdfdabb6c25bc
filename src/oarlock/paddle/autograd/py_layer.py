"""Functions whose gradient the user writes."""

from collections.abc import Mapping, Sequence
from typing import Any

from oarlock.errors import OperandError, StateError, UnsupportedError
from oarlock.ir import Value
from oarlock.ir.types import is_inexact
from oarlock.paddle.autograd.modes import is_grad_enabled, no_grad
from oarlock.paddle.core.dispatch import RECORDER, apply
from oarlock.paddle.core.tape import History, JointStep, Tracked
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.core.views import eager_value
from oarlock.paddle.core.write_times import write_clock, written_since


class PyLayerContext:
    """Carries whatever `forward` leaves for `backward`."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._saved_at = 0
        self._non_differentiable: tuple[Tensor, ...] = ()
        self._materialize = True

    def save_for_backward(self, *tensors: Any) -> None:
        self._saved, self._saved_at = tensors, write_clock()

    def saved_tensor(self) -> tuple[Any, ...]:
        for tensor in self._saved:
            if isinstance(tensor, Tensor) and written_since(tensor._array, self._saved_at):
                raise StateError(f"the saved tensor {tensor.name!r} was changed in place after it was saved")
        return self._saved

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        self._non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an output that no gradient reached gives `backward` zeros, or None."""
        self._materialize = value


class PyLayer:
    """Subclass it with static `forward(ctx, ...)` and `backward(ctx, *gradients)`, and call `apply`.

    `backward` gets a gradient for each tensor that `forward` returned, and gives one for each that it took.
    """

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: PyLayerContext, *args: Any) -> Any:
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        inputs = _tensors_in([*args, *kwargs.values()])
        if RECORDER.get() is not None and is_grad_enabled() and not all(x.stop_gradient for x in inputs):
            raise UnsupportedError(f"the backward of {cls.__name__} cannot be recorded; trace it under no_grad()")
        context = PyLayerContext()
        with no_grad():
            returned = cls.forward(context, *args, **kwargs)
        if not is_grad_enabled() or RECORDER.get() is not None:
            return returned

        call = _Call(cls, context, inputs, [x.detach() for x in _tensors_in([returned])])
        joint = call.join(values := list(map(eager_value, inputs)))
        is_tracked = any(isinstance(value, Tracked) for value in values)
        positions = iter(range(len(call.outputs)))

        def attach(item: Any) -> Any:
            if isinstance(item, list | tuple):
                return (list if isinstance(item, list) else tuple)(map(attach, item))
            if not isinstance(item, Tensor):
                return item
            position = next(positions)
            if not (is_tracked and is_inexact(item._dtype)) or any(item is x for x in context._non_differentiable):
                return item.detach()
            return Tensor._of(call.result(joint, position, item._array))

        return attach(returned)


class _Call(JointStep):
    def __init__(self, layer: type[PyLayer], context: PyLayerContext, inputs: list[Tensor], outputs: list[Tensor]):
        self.layer, self.context, self.outputs = layer, context, outputs
        self.input_types = [tensor._type for tensor in inputs]

    def pull_all(self, joint: History, arrived: Mapping[int, Value], record: bool) -> Sequence[Value | None]:
        given = [self._gradient_of(position, arrived.get(position)) for position in range(len(self.outputs))]
        returned = self.layer.backward(self.context, *given)
        shares = list(returned) if isinstance(returned, list | tuple) else [returned]
        name = f"{self.layer.__name__}.backward"
        if len(shares) != len(self.input_types):
            raise OperandError(f"{name} must return {len(self.input_types)} gradients, not {len(shares)}")
        for share, type in zip(shares, self.input_types, strict=True):
            if share is not None and share._type.shape != type.shape:
                raise OperandError(f"{name} returned shape {share.shape} for an input of type {type}")
        return [
            None if share is None else eager_value(apply("cast", share, dtype=type.dtype))
            for share, type in zip(shares, self.input_types, strict=True)
        ]

    def _gradient_of(self, position: int, arrived: Value | None) -> Tensor | None:
        if arrived is not None:
            return apply("assign", Tensor._of(arrived))
        return apply("full_like", self.outputs[position], 0) if self.context._materialize else None


def _tensors_in(items: Sequence[Any]) -> list[Tensor]:
    nested = (_tensors_in(item) if isinstance(item, list | tuple) else [item] for item in items)
    return [item for group in nested for item in group if isinstance(item, Tensor)]
