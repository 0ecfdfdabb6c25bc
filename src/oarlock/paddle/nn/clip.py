"""Limits on gradients, which an optimizer applies before its step."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Array
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

ParamsGrads: TypeAlias = Sequence[tuple[Tensor, Tensor | None]]


def clip_by_norm(x: Tensor, max_norm: float, name: str | None = None) -> Tensor:
    return apply("clip_by_norm", x, max_norm=float(max_norm))


class ClipGradBase:
    def __call__(self, params_grads: ParamsGrads) -> list[tuple[Tensor, Tensor]]:
        """Gives new gradients and leaves each `.grad` alone. A parameter opts out with `need_clip=False`."""
        pairs = [(parameter, gradient) for parameter, gradient in params_grads if gradient is not None]
        clip = self._rule([gradient._array for parameter, gradient in pairs if _needs_clip(parameter)])

        def clipped(gradient: Tensor) -> Tensor:
            array = gradient._array  # Without an axis, NumPy 1 would widen it.
            return Tensor._holding(np.asarray(clip(np.atleast_1d(array)), array.dtype).reshape(array.shape))

        return [(parameter, clipped(grad) if _needs_clip(parameter) else grad) for parameter, grad in pairs]

    def _rule(self, gradients: Sequence[Array]) -> Callable[[Array], Array]:
        """What to do to each of these gradients."""
        raise NotImplementedError


class ClipGradByValue(ClipGradBase):
    """Limits each element. `min` defaults to `-max`."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max = float(max)
        self.min = -self.max if min is None else float(min)
        if self.min > self.max:
            raise OperandError(f"ClipGradByValue: min {self.min} is above max {self.max}")

    def _rule(self, gradients: Sequence[Array]) -> Callable[[Array], Array]:
        return lambda gradient: np.clip(gradient, self.min, self.max)


class ClipGradByNorm(ClipGradBase):
    """Limits the L2 norm of each gradient."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = _checked_norm(self, clip_norm)

    def _rule(self, gradients: Sequence[Array]) -> Callable[[Array], Array]:
        return lambda gradient: gradient * _shrinkage([gradient], self.clip_norm)


class ClipGradByGlobalNorm(ClipGradBase):
    """Scales all gradients by one factor, to limit their joint L2 norm.

    `group_name` is a label, and `auto_skip_clip` only saves a multiplication by 1.
    """

    def __init__(self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False) -> None:
        self.clip_norm = _checked_norm(self, clip_norm)
        self.group_name = group_name
        self.auto_skip_clip = auto_skip_clip

    def _rule(self, gradients: Sequence[Array]) -> Callable[[Array], Array]:
        factor = _shrinkage(gradients, self.clip_norm)
        return lambda gradient: gradient if self.auto_skip_clip and factor == 1 else gradient * factor


def _needs_clip(parameter: Tensor) -> bool:
    return bool(getattr(parameter, "need_clip", True))


def _checked_norm(clip: ClipGradBase, norm: float) -> float:
    if not norm > 0:
        raise OperandError(f"{type(clip).__name__}: clip_norm must be positive, not {norm}")
    return float(norm)


def _shrinkage(gradients: Sequence[Array], limit: float) -> float:
    # A sum of squares overflows half precision easily.
    widened = (gradient.astype(np.float32) if gradient.itemsize < 4 else gradient for gradient in gradients)
    return limit / max(math.sqrt(sum(float(np.vdot(gradient, gradient)) for gradient in widened)), limit)
