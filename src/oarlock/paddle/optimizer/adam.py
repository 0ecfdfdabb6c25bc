"""Adam, and its form with decoupled weight decay.

`lazy_mode` concerns sparse gradients, which do not occur here, and `use_multi_tensor` chooses among Paddle's kernels.
"""

import math
from collections.abc import Callable

import numpy as np

from oarlock import primitives as p
from oarlock.errors import ArgumentTypeError, OperandError, UnsupportedError
from oarlock.ir import Array, Value
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.optimizer.fused import decayed, update
from oarlock.paddle.optimizer.optimizer import Clip, Decay, Group, Optimizer, Parameters, Rate
from oarlock.paddle.optimizer.state import Slots
from oarlock.paddle.regularizer import WeightDecayRegularizer


class WithMoments(Optimizer):
    """Adam's settings and slots."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "multi_precision": multi_precision}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, amsgrad=amsgrad, **settings)

    def _check_settings(self, group: Group) -> None:
        super()._check_settings(group)
        for name in ("beta1", "beta2"):
            if not 0 <= float(group[name]) < 1:
                raise OperandError(f"{self._title}: {name} must lie in [0, 1), not {float(group[name])}")
        if not float(group["epsilon"]) >= 0:
            raise OperandError(f"{self._title}: epsilon must not be negative, but is {float(group['epsilon'])}")

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        moments = ("moment1", "moment2", *(["moment2_max"] if group["amsgrad"] else []))
        powers = {f"{beta}_pow_acc": np.full(1, float(group[beta]), weights.dtype) for beta in ("beta1", "beta2")}
        return {slot: np.zeros_like(weights) for slot in moments} | powers


class Adam(WithMoments):
    def _decay_and_update(
        self, parameter: Tensor, weights: Array, grad: Array, decay: float, rate: float, slots: Slots, group: Group
    ) -> None:
        self._adapt(weights, grad, decay, rate, 1.0, slots, group)

    def _adapt(
        self, weights: Array, grad: Array, decay: float, rate: float, kept: float, slots: Slots, group: Group
    ) -> None:
        """The weights are first multiplied by `kept`."""
        beta1, beta2 = float(group["beta1"]), float(group["beta2"])
        power1, power2 = slots["beta1_pow_acc"].item(), slots["beta2_pow_acc"].item()
        # Both corrections for the zero start fold into numbers.
        correction = math.sqrt(1 - power2)
        numbers = 1 - beta1, beta2, 1 - beta2, float(group["epsilon"]) * correction, rate * correction / (1 - power1)
        moments = [slots[name] for name in ("moment1", "moment2", "moment2_max") if name in slots]
        update(_step, [weights, *moments], grad, decay, kept, *numbers)
        slots["beta1_pow_acc"][0], slots["beta2_pow_acc"][0] = power1 * beta1, power2 * beta2


def _step(weights: Value, mean: Value, square: Value, *others: Value) -> list[Value]:
    """With AMSGrad, the others start with the peak of the squares."""
    *peaks, grad, decay, kept, share1, beta2, share2, epsilon, rate = others
    grad = decayed(weights, grad, decay)
    mean = p.add(p.multiply(p.subtract(grad, mean), share1), mean)
    square = p.add(p.multiply(square, beta2), p.multiply(p.multiply(grad, grad), share2))
    squares = [square, *(p.maximum(peak, square) for peak in peaks)]
    step = p.multiply(p.divide(mean, p.add(p.sqrt(squares[-1]), epsilon)), rate)
    return [p.subtract(p.multiply(weights, kept), step), mean, *squares]


class AdamW(Adam):
    """`lr_ratio` takes a parameter, and `apply_decay_param_fun` a parameter's name."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Parameters = None,
        weight_decay: float = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: Clip = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        if use_lowprecision_moment:
            raise UnsupportedError("AdamW: use_lowprecision_moment is not supported; moments have at least 32 bits")
        common = (learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip, lazy_mode)
        super().__init__(*common, multi_precision, amsgrad=amsgrad, name=name)
        self._lr_ratio = lr_ratio
        self._is_decayed = apply_decay_param_fun

    def _check_settings(self, group: Group) -> None:
        super()._check_settings(group)
        if isinstance(group["weight_decay"], WeightDecayRegularizer | None):
            raise ArgumentTypeError(f"AdamW: weight_decay must be a number, not {group['weight_decay']!r}")

    def _regularizer(self, parameter: Tensor, group: Group) -> WeightDecayRegularizer | None:
        return getattr(parameter, "regularizer", None)

    def _decay_and_update(
        self, parameter: Tensor, weights: Array, grad: Array, decay: float, rate: float, slots: Slots, group: Group
    ) -> None:
        if self._lr_ratio is not None:
            rate *= self._lr_ratio(parameter)
        shrinks = self._is_decayed is None or self._is_decayed(parameter.name)
        self._adapt(weights, grad, decay, rate, 1 - rate * group["weight_decay"] * bool(shrinks), slots, group)
