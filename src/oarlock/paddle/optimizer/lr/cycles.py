"""Schedules that rise and fall."""

import math
from collections.abc import Callable
from itertools import pairwise

from oarlock.paddle.optimizer.lr.scheduler import LRScheduler


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def _linear(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


class CosineAnnealingDecay(LRScheduler):
    def __init__(
        self, learning_rate: float, T_max: int, eta_min: float = 0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.T_max: int = self._positive("T_max", T_max)
        self.eta_min = eta_min
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """The first descent takes `T_0` epochs, and each later one `T_mult` times as many as the last."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(T_mult >= 1, f"T_mult must be at least 1, not {T_mult}")
        self.T_0: int = self._positive("T_0", T_0)
        self.T_mult, self.eta_min = T_mult, eta_min
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        elapsed, period = self.last_epoch, self.T_0
        while self.T_mult > 1 and elapsed >= period:
            elapsed, period = elapsed - period, period * self.T_mult
        return _cosine(self.base_lr, self.eta_min, elapsed % period / period)


class OneCycleLR(LRScheduler):
    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.total_steps: int = self._positive("total_steps", total_steps)
        most = 0.5 if three_phase else 1
        self._require(0 <= phase_pct <= most, f"phase_pct must lie between 0 and {most}, not {phase_pct}")
        strategy = self._one_of("anneal_strategy", anneal_strategy, "cos", "linear")
        self._between = _cosine if strategy == "cos" else _linear
        first, peak = max_learning_rate / divide_factor, phase_pct * total_steps - 1
        back = [(2 * peak, first)] if three_phase else []
        # Each is a step, and the rate there.
        self._corners = [(0, first), (peak, max_learning_rate), *back, (total_steps - 1, end_learning_rate)]
        super().__init__(first, last_epoch, verbose)

    def get_lr(self) -> float:
        now = self.last_epoch
        self._require(now <= self.total_steps, f"step {now} is past the cycle's {self.total_steps} steps")
        phases = list(pairwise(self._corners))
        (start, start_rate), (end, end_rate) = next((phase for phase in phases if now <= phase[1][0]), phases[-1])
        return self._between(start_rate, end_rate, (now - start) / (end - start) if end > start else 1)


class CyclicLR(LRScheduler):
    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._up: int = self._positive("step_size_up", step_size_up)
        self._down: int = self._up if step_size_down is None else self._positive("step_size_down", step_size_down)
        self.max_lr, self.exp_gamma, self.scale_fn = max_learning_rate, exp_gamma, scale_fn
        self.mode = mode if scale_fn else self._one_of("mode", mode, "triangular", "triangular2", "exp_range")
        self.scale_mode = self._one_of("scale_mode", scale_mode, "cycle", "iterations")
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles, position = divmod(self.last_epoch, self._up + self._down)
        height = min(position / self._up, 1 - (position - self._up) / self._down)
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.exp_gamma**self.last_epoch
        return _linear(self.base_lr, self.max_lr, height)
