"""Changes tensors in place."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir.types import is_float
from oarlock.paddle.core.compiled.kept import spare_from_write
from oarlock.paddle.core.dispatch import CASTING, RECORDER, apply
from oarlock.paddle.core.exports import renamed
from oarlock.paddle.core.tape import GRAD_ENABLED
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.core.views import eager_value, record_write
from oarlock.paddle.core.write_times import note_write


def is_recorded(*tensors: object) -> bool:
    """Whether a call on these joins a program or a gradient's history. If not, it may use their arrays directly."""
    if RECORDER.get() is not None:
        return True
    owners = (owner for tensor in tensors if isinstance(tensor, Tensor) for owner in (tensor, tensor._base))
    return GRAD_ENABLED.get() and any(owner is not None and owner._value is not None for owner in owners)


def writable_array(target: Tensor) -> Any:
    """The tensor's own array, for a write that no gradient follows."""
    if not target._array.flags.writeable:
        raise OperandError(f"{target.name!r} shares read-only memory, so it cannot be changed in place")
    # A gradient always reads the weights, so a write to one that is still needed is a mistake on NumPy too.
    if not target.persistable:
        spare_from_write(target._array)
    note_write(target._array)
    return target._array


def overwrite(target: Tensor, result: Tensor) -> Tensor:
    """Writes `result`, which has the same type, into the memory of `target`. Returns `target`."""
    if (recorder := RECORDER.get()) is not None:
        recorder.assign(target, result)
        return target
    if CASTING.get() is not None and result._dtype != target._dtype and is_float(target._dtype):
        result = apply("cast", result, dtype=target._dtype)
    if result._type != target._type:
        raise OperandError(f"a result of type {result._type} cannot be written into a tensor of type {target._type}")
    recorded = is_recorded(target, result)
    if recorded:
        _refuse_leaf(target)
    new = eager_value(result)
    np.copyto(writable_array(target), result._array)
    if recorded:
        record_write(target, new)
    return target


def rebind(target: Tensor, result: Tensor) -> Tensor:
    """Makes `target` stand for `result`, whose shape or dtype may differ. Returns `target`."""
    if (recorder := RECORDER.get()) is not None:
        recorder.assign(target, result)
        return target
    stop_gradient = target.stop_gradient
    if is_recorded(target):
        _refuse_leaf(target)
    target.stop_gradient = True
    target._data, target._value = result._data, result._value
    if result._base is not target:
        target._base, target._rewrites = result._base, result._rewrites
    if not GRAD_ENABLED.get():
        target.stop_gradient = stop_gradient
    return target


def write_into(target: Tensor, result: Tensor) -> Tensor:
    """Into the target's own memory if the result fits there, so that its views see it."""
    return overwrite(target, result) if result._type == target._type else rebind(target, result)


def in_place(function: Callable[..., Tensor], reshapes: bool = False, is_method: bool = True) -> Callable[..., Tensor]:
    """The form `function_`, which leaves the result in its first argument.

    As in Paddle, it does not in static mode.
    """

    @functools.wraps(function)
    def changed(x: Tensor, *arguments: Any, **options: Any) -> Tensor:
        if (recorder := RECORDER.get()) is not None and not recorder.works_in_place:
            warnings.warn(f"in static mode, {function.__name__}_ leaves its argument as it is", stacklevel=2)
            return function(x, *arguments, **options)
        if reshapes:
            return rebind(x, function(x, *arguments, **options))
        if is_recorded(x, *arguments, *options.values()) and recorder is None:
            # The gradient may need the old value.
            old = apply("assign", x)
            return overwrite(x, function(old, *[old if other is x else other for other in arguments], **options))
        return overwrite(x, function(x, *arguments, **options))

    renamed(changed, f"{function.__name__}_")
    return method(changed) if is_method else changed


def _refuse_leaf(target: Tensor) -> None:
    for tensor in (target, target._base):
        if tensor is not None and tensor._value is not None and tensor.is_leaf:
            raise OperandError(
                f"the leaf tensor {tensor.name!r} needs a gradient, so it can change in place only under no_grad()"
            )
