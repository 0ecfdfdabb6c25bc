"""Optimizers that keep Adam's moments, but take other steps from them."""

import math
from collections.abc import Callable

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Array
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.optimizer.adam import WithMoments
from oarlock.paddle.optimizer.optimizer import Clip, Decay, Group, Parameters, Rate
from oarlock.paddle.optimizer.state import Slots


def _blend(average: Array, latest: Array, kept: float | Tensor) -> Array:
    average += (1 - float(kept)) * (latest - average)
    return average


def _moments(grad: Array, slots: Slots, group: Group) -> tuple[Array, Array]:
    return _blend(slots["moment1"], grad, group["beta1"]), _blend(slots["moment2"], grad * grad, group["beta2"])


def _times(slot: Array, factor: float | Tensor) -> float:
    """Multiplies a slot whose elements are all one number, and gives the product."""
    slot *= float(factor)
    return float(slot.flat[0]) if slot.size else 0.5


class _Plain(WithMoments):
    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip, name=name)


def _slots(weights: Array, *products: str) -> Slots:
    """Paddle keeps these running products once for each weight."""
    moments = {slot: np.zeros_like(weights) for slot in ("moment1", "moment2")}
    return moments | {slot: np.ones_like(weights) for slot in products}


class Adamax(_Plain):
    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        power = np.full(1, float(group["beta1"]), weights.dtype)
        return {"moment": np.zeros_like(weights), "inf_norm": np.zeros_like(weights), "beta1_pow_acc": power}

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        peak = slots["inf_norm"]
        np.maximum(np.abs(grad), float(group["beta2"]) * peak + float(group["epsilon"]), out=peak)
        weights -= rate / (1 - slots["beta1_pow_acc"].item()) * _blend(slots["moment"], grad, group["beta1"]) / peak
        _times(slots["beta1_pow_acc"], group["beta1"])


class RAdam(_Plain):
    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        return _slots(weights, "beta1_pow", "beta2_pow", "rho")

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        beta2, (mean, square) = float(group["beta2"]), _moments(grad, slots, group)
        power1, power2 = _times(slots["beta1_pow"], group["beta1"]), _times(slots["beta2_pow"], beta2)
        # After t steps this is t * power2 / (1 - power2).
        rho = (_times(slots["rho"], beta2 - power2) + power2) / (1 - power2)
        slots["rho"][...] = rho
        most = 2 / (1 - beta2) - 1
        step, length = rate / (1 - power1) * mean, most - 2 * rho
        if length > 5:  # Before that, the variance of the scale is unbounded.
            trust = (length - 4) * (length - 2) * most / ((most - 4) * (most - 2) * length)
            step *= math.sqrt(trust * (1 - power2)) / (np.sqrt(square) + float(group["epsilon"]))
        weights -= step


class NAdam(_Plain):
    def __init__(
        self,
        learning_rate: Rate = 0.002,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-08,
        momentum_decay: float = 0.004,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        if momentum_decay < 0:
            raise OperandError(f"NAdam: momentum_decay must not be negative, but is {momentum_decay}")
        super().__init__(learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip, name)
        self._momentum_decay = momentum_decay

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        return _slots(weights, "momentum_decay_pow", "beta2_pow", "mu_product")

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        mean, square = _moments(grad, slots, group)
        fading, decay = _times(slots["momentum_decay_pow"], 0.96), group.get("momentum_decay", self._momentum_decay)
        now, following = (float(group["beta1"]) * (1 - power**decay / 2) for power in (fading, fading * 0.96))
        product = _times(slots["mu_product"], now)
        ahead = following / (1 - product * following) * mean + (1 - now) / (1 - product) * grad
        spread = np.sqrt(square / (1 - _times(slots["beta2_pow"], group["beta2"])))
        weights -= rate * ahead / (spread + float(group["epsilon"]))


class Lamb(WithMoments):
    """`exclude_from_weight_decay_fn` takes a parameter."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-06,
        parameters: Parameters = None,
        grad_clip: Clip = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, parameters, None, grad_clip, False, multi_precision)
        self._decay, self._is_exempt, self._always_adapt = lamb_weight_decay, exclude_from_weight_decay_fn, always_adapt

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        decay = 0.0 if self._is_exempt and self._is_exempt(parameter) else group.get("lamb_weight_decay", self._decay)
        mean, square = _moments(grad, slots, group)
        spread = np.sqrt(square / (1 - slots["beta2_pow_acc"].item())) + group["epsilon"]
        step = mean / (1 - slots["beta1_pow_acc"].item()) / spread + decay * weights
        if decay > 0 or self._always_adapt:
            size, stride = float(np.linalg.norm(weights)), float(np.linalg.norm(step))
            rate *= size / stride if size and stride else 1
        weights -= rate * step
        for beta in ("beta1", "beta2"):
            _times(slots[f"{beta}_pow_acc"], group[beta])
