"""Gradient descent: plain, with momentum, and scaled by the gradient's past."""

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Array, Value
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.optimizer.fused import decayed, update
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

    def _decay_and_update(
        self, parameter: Tensor, weights: Array, grad: Array, decay: float, rate: float, slots: Slots, group: Group
    ) -> None:
        update(_descend, [weights], grad, decay, rate)


def _descend(weights: Value, grad: Value, decay: Value, rate: Value) -> list[Value]:
    return [p.subtract(weights, p.multiply(decayed(weights, grad, decay), rate))]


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

    def _decay_and_update(
        self, parameter: Tensor, weights: Array, grad: Array, decay: float, rate: float, slots: Slots, group: Group
    ) -> None:
        rule = _look_ahead if group["use_nesterov"] else _roll
        update(rule, [weights, slots["velocity"]], grad, decay, rate, group["momentum"])


def _roll(weights: Value, velocity: Value, grad: Value, decay: Value, rate: Value, momentum: Value) -> list[Value]:
    velocity = p.add(p.multiply(velocity, momentum), decayed(weights, grad, decay))
    return [p.subtract(weights, p.multiply(velocity, rate)), velocity]


def _look_ahead(
    weights: Value, velocity: Value, grad: Value, decay: Value, rate: Value, momentum: Value
) -> list[Value]:
    grad = decayed(weights, grad, decay)
    velocity = p.add(p.multiply(velocity, momentum), grad)
    return [p.subtract(weights, p.multiply(p.add(p.multiply(velocity, momentum), grad), rate)), velocity]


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


class Adadelta(Optimizer):
    def __init__(
        self,
        learning_rate: Rate = 0.001,
        epsilon: float = 1e-06,
        rho: float = 0.95,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, rho=rho, epsilon=epsilon)

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        return {slot: np.zeros_like(weights) for slot in ("_avg_squared_grad", "_avg_squared_update")}

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        grads, steps, share = slots["_avg_squared_grad"], slots["_avg_squared_update"], 1 - group["rho"]
        grads += share * (grad * grad - grads)
        step = np.sqrt((steps + group["epsilon"]) / (grads + group["epsilon"])) * grad
        steps += share * (step * step - steps)
        weights -= rate * step


class ASGD(Optimizer):
    """Steps along the mean of the last `batch_num` gradients."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        batch_num: int = 1,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if batch_num < 1:
            raise OperandError(f"ASGD: batch_num must be positive, not {batch_num}")
        settings = {"batch_num": batch_num, "multi_precision": multi_precision}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        latest = np.zeros((group["batch_num"], *weights.shape), weights.dtype)
        return {"d": np.zeros_like(weights), "y": latest, "m": np.zeros(1, np.int64)}

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        oldest = slots["y"][slots["m"].item() % group["batch_num"], None]
        slots["m"] += 1
        slots["d"] += grad - oldest[0]
        oldest[...] = grad
        weights -= rate / min(slots["m"].item(), group["batch_num"]) * slots["d"]


class Rprop(Optimizer):
    """Each weight has a step of its own, which grows while its gradient keeps its sign."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: tuple[float, float] = (1e-05, 50),
        parameters: Parameters = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: Clip = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if not (0 < learning_rate_range[0] <= learning_rate <= learning_rate_range[1] and 0 < etas[0] < 1 < etas[1]):
            raise OperandError("Rprop: the rate must lie in its positive range, and 1 between the positive etas")
        settings = {"learning_rate_range": learning_rate_range, "etas": etas, "multi_precision": multi_precision}
        super().__init__(learning_rate, parameters, None, grad_clip, name, **settings)

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        return {"prevs": np.zeros_like(weights), "learning_rates": np.full_like(weights, self.get_lr())}

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        steps, agreement = slots["learning_rates"], grad * slots["prevs"]
        steps[agreement < 0] *= group["etas"][0]
        steps[agreement > 0] *= group["etas"][1]
        steps.clip(*group["learning_rate_range"], out=steps)
        slots["prevs"][...] = np.where(agreement < 0, 0, grad)
        weights -= np.sign(slots["prevs"]) * steps
