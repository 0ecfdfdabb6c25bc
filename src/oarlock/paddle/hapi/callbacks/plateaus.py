"""The callbacks that act when evaluations stop improving."""

import math
import os
import warnings
from typing import Any

import numpy as np

from oarlock.errors import OperandError
from oarlock.paddle.hapi.callbacks.callback import Callback
from oarlock.paddle.nn.functional.arguments import require_choice
from oarlock.paddle.optimizer.lr import LRScheduler
from oarlock.paddle.static.files import Prefix


class _Monitor(Callback):
    """Follows the loss or one metric. With the mode "auto", more is better if its name has "acc" in it."""

    def __init__(self, monitor: str, mode: str, min_delta: float, patience: int, verbose: int) -> None:
        super().__init__()
        require_choice(mode, ("auto", "min", "max"), "mode")
        self.monitor, self.min_delta, self.patience, self.verbose = monitor, min_delta, patience, verbose
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1
        self._worst = -self._sign * math.inf

    def _current(self, logs: Any) -> float | None:
        if self.monitor not in (logs or ()):
            warnings.warn(f"{type(self).__name__}: there is no loss or metric named {self.monitor!r}", stacklevel=2)
            return None
        return float(np.ravel(logs[self.monitor])[0])

    def _beats(self, current: float, best: float) -> bool:
        return self._sign * current - self.min_delta > self._sign * best


class EarlyStopping(_Monitor):
    """As in Paddle, a patience of 0 stops at the first evaluation. The best model goes to the `save_dir` of `fit`."""

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, abs(min_delta), patience, verbose)
        self.baseline, self.save_best_model = baseline, save_best_model
        self.save_dir: Prefix | None = None
        self._restart()

    def on_train_begin(self, logs: Any = None) -> None:
        self._restart()

    def _restart(self) -> None:
        self.best_value = self._worst if self.baseline is None else self.baseline
        self.wait_epoch = self.stopped_epoch = 0

    def on_eval_end(self, logs: Any = None) -> None:
        if (current := self._current(logs)) is None:
            return
        self.wait_epoch, self.stopped_epoch = self.wait_epoch + 1, self.stopped_epoch + 1
        if self._beats(current, self.best_value):
            self.best_value, self.wait_epoch = current, 0
            if self.save_best_model and self.save_dir is not None:
                self.model.save(os.path.join(self.save_dir, "best_model"))
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"Epoch {self.stopped_epoch}: Early stopping. The best {self.monitor} is {self.best_value:.4g}.")


class ReduceLROnPlateau(_Monitor):
    """It needs an optimizer whose learning rate is a number."""

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        if factor >= 1:
            raise OperandError(f"ReduceLROnPlateau: the factor must be under 1, not {factor}")
        super().__init__(monitor, mode, min_delta, patience, verbose)
        self.factor, self.cooldown, self.min_lr = factor, cooldown, min_lr
        self._restart()

    def on_train_begin(self, logs: Any = None) -> None:
        self._restart()

    def _restart(self) -> None:
        self.best = self._worst
        self.wait = self.cooldown_counter = self.epoch = 0

    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def on_eval_end(self, logs: Any = None) -> None:
        if (current := self._current(logs)) is None:
            return
        if isinstance(getattr(self.model._optimizer, "_learning_rate", None), LRScheduler | None):
            warnings.warn("ReduceLROnPlateau needs an optimizer whose learning rate is a number", stacklevel=2)
            return
        self.epoch, self.cooldown_counter = self.epoch + 1, max(self.cooldown_counter - 1, 0)
        if self._beats(current, self.best):
            self.best, self.wait = current, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience:
                self._reduce(self.model._optimizer)

    def _reduce(self, optimizer: Any) -> None:
        if optimizer.get_lr() > self.min_lr:
            optimizer.set_lr(rate := max(optimizer.get_lr() * self.factor, self.min_lr))
            self.cooldown_counter, self.wait = self.cooldown, 0
            if self.verbose:
                print(f"Epoch {self.epoch}: ReduceLROnPlateau reducing learning rate to {rate}.")
