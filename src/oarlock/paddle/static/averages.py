"""Averages of parameters over the steps of training, which stand in for them during an evaluation."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Array
from oarlock.paddle.core.mutation import writable_array
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.executor import Executor
from oarlock.paddle.static.program import default_main_program
from oarlock.paddle.static.recorder import active_recorder


class AveragedWeights:
    """A subclass gives `_averages`. Parameters hold their own values, so no executor is needed."""

    _replaced: Mapping[Tensor, Array] = {}

    def _averages(self) -> Mapping[Tensor, Array]:
        """A parameter that has had no step is left out, and so keeps its value."""
        raise NotImplementedError

    @contextmanager
    def apply(self, executor: Executor | None = None, need_restore: bool = True) -> Iterator[None]:
        averages = self._averages()
        self._replaced = {parameter: parameter._array.copy() for parameter in averages}
        _write(averages)
        try:
            yield
        finally:
            if need_restore:
                self.restore()

    def restore(self, executor: Executor | None = None) -> None:
        """Brings back what the latest `apply` replaced."""
        _write(self._replaced)
        self._replaced = {}


def _write(values: Mapping[Tensor, Array]) -> None:
    for parameter, value in values.items():
        writable_array(parameter)[...] = value


class ExponentialMovingAverage(AveragedWeights):
    """Of the parameters that the program has so far. With `thres_steps`, early steps have a smaller decay."""

    def __init__(self, decay: float = 0.999, thres_steps: Tensor | int | None = None, name: str | None = None) -> None:
        active_recorder("ExponentialMovingAverage")
        if not 0 <= decay < 1:
            raise OperandError(f"ExponentialMovingAverage: decay must be at least 0 and less than 1, not {decay}")
        self._decay = self._latest_decay = decay
        self._thres_steps, self._steps = thres_steps, 0
        self._sums: dict[Tensor, Any] = {
            parameter: np.zeros(parameter.shape, np.float64 if parameter._array.itemsize > 4 else np.float32)
            for parameter in default_main_program().all_parameters()
            if getattr(parameter, "do_model_average", True)
        }

    def update(self) -> None:
        """Makes each run of the program a step of the average. Call it after `minimize`."""
        recorder, steps = active_recorder("ExponentialMovingAverage.update"), self._thres_steps
        recorder.followers.append(([recorder.value_of(steps)] if isinstance(steps, Tensor) else [], self._step))

    def _step(self, fetched: list[Array]) -> None:
        if (steps := fetched[0].item() if fetched else self._thres_steps) is not None:
            self._latest_decay = min(self._decay, (float(steps) + 1) / (float(steps) + 10))
        self._steps += 1
        for parameter, total in self._sums.items():
            total += (parameter._array - total) * (1 - self._latest_decay)

    def _averages(self) -> Mapping[Tensor, Array]:
        # The sums began at 0. Like Paddle, this corrects for that as if every step had had the latest decay.
        weight = 1 - self._latest_decay**self._steps
        return {parameter: total / weight for parameter, total in self._sums.items() if self._steps}
