"""Optimizers that follow the steps of another one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir import Array
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.mutation import writable_array
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.optimizer import LBFGS
from oarlock.paddle.optimizer.optimizer import Group, Optimizer, Pairs, Parameters
from oarlock.paddle.optimizer.state import Slots
from oarlock.paddle.static.averages import AveragedWeights
from oarlock.paddle.static.program import default_main_program
from oarlock.paddle.static.recorder import active_recorder

__all__ = ["LBFGS", "LookAhead", "ModelAverage"]

# The sum starts afresh this often, so that a step is not lost in its rounding.
_STEPS_IN_A_SUM = 16384


class ModelAverage(AveragedWeights, Optimizer):
    """The mean of each parameter over the open window of steps and the one before it.

    A window closes at `average_window_rate` times all steps so far, within the two limits.
    """

    def __init__(
        self,
        average_window_rate: float,
        parameters: Parameters = None,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        name: str | None = None,
    ) -> None:
        if min_average_window > max_average_window:
            raise OperandError(f"ModelAverage: no window lies from {min_average_window} to {max_average_window} steps")
        super().__init__(0.0, parameters, name=name)
        if RECORDER.get() is not None:
            if not self._param_groups:
                self._add_param_group({"params": default_main_program().all_parameters()})
            active_recorder("ModelAverage").followers.append(([], lambda _: self._accumulate(self._parameter_list)))
        self.average_window = average_window_rate
        self.min_average_window, self.max_average_window = min_average_window, max_average_window

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        """The open window is `sum_1` plus `sum_2`. Paddle needs to find `restore` in a checkpoint."""
        counts = {name: np.zeros(1, np.int64) for name in ("num_accumulates", "old_num_accumulates", "num_updates")}
        return {name: np.zeros_like(weights) for name in ("sum_1", "sum_2", "sum_3", "restore")} | counts

    def _apply_gradients(self, pairs: Pairs) -> None:
        self._accumulate(parameter for parameter, _ in pairs)

    def _accumulate(self, parameters: Iterable[Tensor]) -> None:
        for parameter in parameters:
            weights, slots = self._state.of(parameter, self._defaults)
            recent, earlier, count = slots["sum_1"], slots["sum_2"], slots["num_accumulates"]
            recent += weights
            count += 1
            slots["num_updates"] += 1
            steps = slots["num_updates"].item()
            if steps % _STEPS_IN_A_SUM == 0:
                earlier += recent
                recent[...] = 0
            wanted = int(np.float32(steps) * np.float32(self.average_window))  # Paddle rounds so.
            if count.item() >= max(self.min_average_window, min(self.max_average_window, wanted)):
                slots["sum_3"][...], slots["old_num_accumulates"][...] = recent + earlier, count
                recent[...] = earlier[...] = count[...] = 0

    def _averages(self) -> Mapping[Tensor, Array]:
        averages = {}
        for parameter in self._parameter_list:
            if parameter in self._state:
                _, slots = self._state.of(parameter, self._defaults)
                if count := (slots["num_accumulates"] + slots["old_num_accumulates"]).item():
                    averages[parameter] = (slots["sum_1"] + slots["sum_2"] + slots["sum_3"]) / count
        return averages

    def minimize(
        self,
        loss: Tensor,
        startup_program: object = None,
        parameters: Sequence[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], Pairs]:
        """In static mode, each run of the program counts already."""
        if RECORDER.get() is not None:
            return [], []
        return super().minimize(loss, startup_program, parameters, no_grad_set)


class LookAhead(Optimizer):
    """Every `k` steps, slow weights move by the share `alpha` towards the parameters, which go on from there."""

    def __init__(self, inner_optimizer: Optimizer, alpha: float = 0.5, k: int = 5, name: str | None = None) -> None:
        if not isinstance(inner_optimizer, Optimizer):
            raise ArgumentTypeError(f"LookAhead takes an optimizer, not {type(inner_optimizer).__name__}")
        if not 0 <= alpha <= 1 or not isinstance(k, int) or k < 1:
            raise OperandError(f"LookAhead: alpha is from 0 to 1 and k a positive integer, not {alpha} and {k}")
        super().__init__(alpha, inner_optimizer._parameter_list, name=name)
        self.inner_optimizer, self.alpha, self.k, self._steps = inner_optimizer, alpha, k, 0

    def _initial_slots(self, weights: Array, group: Group) -> Slots:
        """As in Paddle, they start from the result of the first step."""
        return {"slow": weights.copy()}

    def _apply_gradients(self, pairs: Pairs) -> None:
        self._steps += 1
        for parameter, _ in pairs:
            weights, slots = self._state.of(parameter, self._defaults)
            if self._steps % self.k == 0:
                slots["slow"] += (weights - slots["slow"]) * self.alpha
                writable_array(parameter)[...] = slots["slow"]

    def step(self) -> None:
        self.inner_optimizer.step()
        super().step()

    def minimize(
        self,
        loss: Tensor,
        startup_program: object = None,
        parameters: Sequence[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], Pairs]:
        operations, pairs = self.inner_optimizer.minimize(loss, startup_program, parameters, no_grad_set)
        self._adopt(pairs)
        if RECORDER.get() is None:
            self._apply_gradients(pairs)
        else:
            active_recorder("minimize").followers.append(([], lambda _: self._apply_gradients(pairs)))
        return operations, pairs
