"""The base of all schedules, and the two that follow something other than the epoch."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, SupportsFloat

from oarlock.errors import ArgumentTypeError, OperandError, StateError, UnsupportedError


class LRScheduler:
    """A subclass gives `get_lr`, from `base_lr` and `last_epoch`. Its own attributes must be set before `__init__`."""

    base_lr: float
    last_lr: float
    last_epoch: int
    verbose: bool

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False) -> None:
        self._begin(learning_rate, last_epoch, verbose)
        self.step()

    def _begin(self, learning_rate: float, last_epoch: int, verbose: bool) -> None:
        if not isinstance(learning_rate, Real):
            raise ArgumentTypeError(f"{type(self).__name__}: learning_rate must be a number, not {learning_rate!r}")
        self._require(learning_rate >= 0, f"learning_rate must not be negative, but is {learning_rate}")
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = last_epoch
        self.verbose = verbose

    def _require(self, holds: bool, rule: str) -> None:
        if not holds:
            raise OperandError(f"{type(self).__name__}: {rule}")

    def _positive(self, name: str, value: Any) -> Any:
        self._require(value > 0, f"{name} must be positive, not {value}")
        return value

    def _one_of(self, name: str, value: str, *choices: str) -> str:
        self._require(value in choices, f"{name} must be one of {', '.join(choices)}, not {value!r}")
        return value

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        raise UnsupportedError(f"{type(self).__name__} must define get_lr")

    def step(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set_rate(self.get_lr())

    def _set_rate(self, rate: float) -> None:
        self.last_lr = rate
        if self.verbose:
            print(f"{type(self).__name__}: the learning rate at epoch {self.last_epoch} is {rate}")

    def state_keys(self) -> None:
        """Sets `keys` to the attributes that a checkpoint keeps."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        self.state_keys()
        return {key: getattr(self, key) for key in self.keys}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.state_keys()
        if missing := [key for key in self.keys if key not in state_dict]:
            raise StateError(f"{type(self).__name__}: the state has no {missing[0]!r}")
        vars(self).update({key: state_dict[key] for key in self.keys})

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.set_state_dict(state_dict)


class LinearWarmup(LRScheduler):
    """Rises from `start_lr` towards `end_lr`, then follows `learning_rate` from that schedule's own start."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if not isinstance(learning_rate, Real | LRScheduler):
            raise ArgumentTypeError(f"LinearWarmup: learning_rate is a number or an LRScheduler, not {learning_rate!r}")
        self._require(end_lr > start_lr, f"end_lr {end_lr} must be above start_lr {start_lr}")
        self.learning_rate, self.start_lr, self.end_lr = learning_rate, start_lr, end_lr
        self.warmup_steps: int = self._positive("warmup_steps", warmup_steps)
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return self.start_lr + (self.end_lr - self.start_lr) * self.last_epoch / self.warmup_steps
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        later = self.learning_rate
        return super().state_dict() | (
            {"LinearWarmup_LR": later.state_dict()} if isinstance(later, LRScheduler) else {}
        )

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        super().set_state_dict(state_dict)
        if isinstance(self.learning_rate, LRScheduler):
            self.learning_rate.set_state_dict(state_dict.get("LinearWarmup_LR", {}))


class ReduceOnPlateau(LRScheduler):
    """Multiplies the rate by `factor` once a metric has failed to improve for more than `patience` epochs."""

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-08,
        verbose: bool = False,
    ) -> None:
        self._require(factor < 1, f"factor must be below 1, not {factor}")
        self.mode = self._one_of("mode", mode.lower(), "min", "max")
        self.threshold_mode = self._one_of("threshold_mode", threshold_mode.lower(), "rel", "abs")
        self.factor, self.patience, self.threshold = factor, patience, threshold
        self.cooldown, self.min_lr, self.epsilon = cooldown, min_lr, epsilon
        self.best: float | None = None
        self.cooldown_counter = self.num_bad_epochs = 0
        self._begin(learning_rate, 0, verbose)

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def get_lr(self) -> float:
        return self.last_lr

    def step(self, metrics: SupportsFloat, epoch: int | None = None) -> None:  # type: ignore[override]
        metric = float(metrics.item() if hasattr(metrics, "item") else metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter:
            self.cooldown_counter -= 1
        elif self._improves(metric):
            self.best, self.num_bad_epochs = metric, 0
        elif self.num_bad_epochs < self.patience:
            self.num_bad_epochs += 1
        else:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            reduced = max(self.last_lr * self.factor, self.min_lr)
            if self.last_lr - reduced > self.epsilon:
                self._set_rate(reduced)

    def _improves(self, metric: float) -> bool:
        if self.best is None:
            return True
        best = float(self.best)
        margin = self.threshold * (best if self.threshold_mode == "rel" else 1)
        return metric < best - margin if self.mode == "min" else metric > best + margin
