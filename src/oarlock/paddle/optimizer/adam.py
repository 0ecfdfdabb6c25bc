"""Adam, and its form with decoupled weight decay.

`lazy_mode` concerns sparse gradients, which do not occur here, and `use_multi_tensor` chooses among Paddle's kernels.
"""

import math
from collections.abc import Callable

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, UnsupportedError
from oarlock.ir import Array
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.optimizer.optimizer import Clip, Decay, Group, Optimizer, Parameters, Rate
from oarlock.paddle.optimizer.state import Slots
from oarlock.paddle.regularizer import WeightDecayRegularizer


class Adam(Optimizer):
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

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        """Every pass writes to an array that exists, so a step allocates only `scratch`."""
        beta1, beta2 = float(group["beta1"]), float(group["beta2"])
        mean, square = slots["moment1"], slots["moment2"]
        power1, power2 = slots["beta1_pow_acc"].item(), slots["beta2_pow_acc"].item()
        scratch = np.subtract(grad, mean, out=np.empty_like(weights))
        scratch *= 1 - beta1
        mean += scratch
        np.multiply(grad, grad, out=scratch)
        scratch *= 1 - beta2
        square *= beta2
        square += scratch
        if group["amsgrad"]:
            square = np.maximum(slots["moment2_max"], square, out=slots["moment2_max"])
        # Both corrections for the zero start fold into scalars.
        correction = math.sqrt(1 - power2)
        np.sqrt(square, out=scratch)
        scratch += float(group["epsilon"]) * correction
        np.divide(mean, scratch, out=scratch)
        scratch *= rate * correction / (1 - power1)
        weights -= scratch
        slots["beta1_pow_acc"][0], slots["beta2_pow_acc"][0] = power1 * beta1, power2 * beta2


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

    def _update(self, parameter: Tensor, weights: Array, grad: Array, rate: float, slots: Slots, group: Group) -> None:
        if self._lr_ratio is not None:
            rate *= self._lr_ratio(parameter)
        if group["weight_decay"] and (self._is_decayed is None or self._is_decayed(parameter.name)):
            weights *= 1 - rate * group["weight_decay"]
        super()._update(parameter, weights, grad, rate, slots, group)
