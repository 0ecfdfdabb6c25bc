"""The callback that prints losses and metrics."""

import time
from collections.abc import Sequence
from typing import Any

from oarlock.paddle.hapi.callbacks.callback import Callback
from oarlock.paddle.hapi.progressbar import ProgressBar
from oarlock.paddle.io.samplers import checked_count


class _Pass:
    """The progress of one pass over the data."""

    def __init__(self, steps: int | None, names: Sequence[str], log_freq: int, verbose: int) -> None:
        self._steps, self._names, self._log_freq, self._verbose = steps, names, log_freq, verbose
        self._bar = ProgressBar(steps, verbose=verbose)
        self._done = self.samples = 0
        self._waiting = self._working = 0.0
        self._mark = time.perf_counter()

    def begin_batch(self) -> None:
        self._waiting += self._lap()

    def end_batch(self, logs: dict[str, Any]) -> None:
        self._working += self._lap()
        self._done, self.samples = self._done + 1, self.samples + logs.get("batch_size", 1)
        if self._done % self._log_freq == 0 and self._done != self._steps:
            self.show(logs, is_last=False)

    def show(self, logs: dict[str, Any], is_last: bool = True) -> None:
        values = [(name, logs[name]) for name in self._names if name in logs]
        if self._verbose == 3 and self._done:
            values += [
                ("avg_reader_cost", f"{self._waiting / self._done:.5f} sec"),
                ("avg_batch_cost", f"{self._working / self._done:.5f} sec"),
                ("ips", f"{self.samples / (self._waiting + self._working):.5f} samples/sec"),
            ]
        self._bar.update(self._done, values, is_last)

    def _lap(self) -> float:
        start, self._mark = self._mark, time.perf_counter()
        return self._mark - start


class ProgBarLogger(Callback):
    """`verbose` is 0 for silence, 1 for a bar, 2 for a line every `log_freq` steps, and 3 for times as well."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        self.log_freq, self.verbose = checked_count(self, "log_freq", log_freq), verbose

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._begin(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params)

    def on_eval_begin(self, logs: Any = None) -> None:
        self._begin("Eval begin...", logs)

    def on_predict_begin(self, logs: Any = None) -> None:
        self._begin("Predict begin...", logs)

    def on_train_batch_begin(self, step: int, logs: Any = None) -> None:
        self._pass.begin_batch()

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        self._pass.end_batch(logs or {})

    on_eval_batch_begin = on_predict_batch_begin = on_train_batch_begin
    on_eval_batch_end = on_predict_batch_end = on_train_batch_end

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._pass.show(logs or {})

    def on_eval_end(self, logs: Any = None) -> None:
        self._pass.show(logs or {})
        self._say(f"Eval samples: {self._pass.samples}")

    def on_predict_end(self, logs: Any = None) -> None:
        self._pass.show(logs or {})
        self._say(f"Predict samples: {self._pass.samples}")

    def _begin(self, title: str, plan: dict[str, Any]) -> None:
        self._say(title)
        self._pass = _Pass(plan.get("steps"), plan.get("metrics", ()), self.log_freq, self.verbose)

    def _say(self, line: str) -> None:
        if self.verbose:
            print(line, flush=True)
