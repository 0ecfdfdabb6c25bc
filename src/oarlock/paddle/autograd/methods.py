"""The tensor's methods that concern its gradient."""

import weakref
from collections.abc import Callable

from oarlock.errors import StateError
from oarlock.ir import Array, Value
from oarlock.paddle.autograd import backward_pass
from oarlock.paddle.autograd.modes import no_grad
from oarlock.paddle.core.dispatch import RECORDER, apply
from oarlock.paddle.core.mutation import rebind
from oarlock.paddle.core.tape import History, Tracked
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.core.views import eager_value


class HookHandle:
    def __init__(self, hooks: dict[object, Callable[[Value], Value]]) -> None:
        self._hooks = hooks

    def remove(self) -> bool:
        return self._hooks.pop(self, None) is not None


@method
def backward(self: Tensor, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
    backward_pass.backward(self, grad_tensor, retain_graph)


@method
def gradient(self: Tensor) -> Array | None:
    return None if self.grad is None else self.grad.numpy()


@method
def clear_gradient(self: Tensor, set_to_zero: bool = True) -> None:
    self._grad, self._is_cleared = None, set_to_zero and (self._is_cleared or self._grad is not None)


@method
def clear_grad(self: Tensor, set_to_zero: bool = True) -> None:
    clear_gradient(self, set_to_zero)


@method
def detach(self: Tensor) -> Tensor:
    """Shares the memory, but not the history."""
    return Tensor._holding(self._array) if RECORDER.get() is None else apply("share_data", self)


@method
def detach_(self: Tensor) -> Tensor:
    self.stop_gradient = True
    return rebind(self, detach(self))


def _replace_data(self: Tensor, data: Tensor) -> None:
    with no_grad():
        rebind(self, detach(data))


setattr(Tensor, "data", property(detach, _replace_data))  # noqa: B010


@method
def retain_grads(self: Tensor) -> None:
    """Makes `backward` fill this tensor's `.grad`, although it is no leaf."""
    _history(self).keeper = weakref.ref(self)


@method
def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
    """`hook` sees the tensor's complete gradient, and may return another to use instead."""

    def on_gradient(gradient: Value) -> Value:
        given = apply("assign", Tensor._of(gradient))
        replacement = hook(given)
        return eager_value(given if replacement is None else replacement)

    value = _history(self)
    value.hooks = {} if value.hooks is None else value.hooks
    handle = HookHandle(value.hooks)
    value.hooks[handle] = on_gradient
    return handle


def _history(tensor: Tensor) -> History:
    value = eager_value(tensor)
    if not isinstance(value, Tracked):
        raise StateError(f"{tensor.name!r} has stop_gradient=True, so no gradient reaches it")
    return value.history
