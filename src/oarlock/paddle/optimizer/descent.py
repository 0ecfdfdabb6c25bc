"""Gradient descent: plain, with momentum, and scaled by the gradient's past squares."""

import numpy as np

from oarlock.ir import Array
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.optimizer.optimizer import Clip, Decay, Group, Optimizer, Parameters, Rate
from oarlock.paddle.optimizer.state import Slots


class SGD(Optimizer):
    def __init__(
        self,
        learning_rate: Rate = 0.001,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, multi_precision=multi_precision)

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        weights -= rate * grad


class Momentum(Optimizer):
    """`use_multi_tensor` only chooses among Paddle's kernels."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        momentum: float = 0.9,
        parameters: Parameters = None,
        use_nesterov: bool = False,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        settings = {"use_nesterov": use_nesterov, "multi_precision": multi_precision, "rescale_grad": rescale_grad}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, momentum=momentum, **settings)

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        return {"velocity": np.zeros_like(weights)}

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        velocity, momentum = slots["velocity"], group["momentum"]
        velocity *= momentum
        velocity += grad
        weights -= rate * (grad + momentum * velocity if group["use_nesterov"] else velocity)


class Adagrad(Optimizer):
    def __init__(
        self,
        learning_rate: Rate,
        epsilon: float = 1e-06,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        settings = {"epsilon": epsilon, "initial_accumulator_value": initial_accumulator_value}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        return {"moment": np.full_like(weights, group["initial_accumulator_value"])}

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        slots["moment"] += grad * grad
        weights -= rate * grad / (np.sqrt(slots["moment"]) + group["epsilon"])


class RMSProp(Optimizer):
    def __init__(
        self,
        learning_rate: Rate,
        rho: float = 0.95,
        epsilon: float = 1e-06,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        settings = {"rho": rho, "epsilon": epsilon, "momentum": momentum, "centered": centered}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        return {slot: np.zeros_like(weights) for slot in ("momentum", "mean_square", "mean_grad")}

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        rho, velocity, spread = group["rho"], slots["momentum"], slots["mean_square"]
        spread *= rho
        spread += (1 - rho) * grad * grad
        if group["centered"]:
            mean = slots["mean_grad"]
            mean *= rho
            mean += (1 - rho) * grad
            spread = spread - mean * mean
        velocity *= group["momentum"]
        velocity += rate * grad / np.sqrt(spread + group["epsilon"])
        weights -= velocity
