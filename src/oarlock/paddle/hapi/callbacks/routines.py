"""The callbacks that every `fit` has: checkpoints, and the steps of the learning rate."""

import os
from typing import Any

from oarlock.errors import OperandError
from oarlock.paddle.hapi.callbacks.callback import Callback
from oarlock.paddle.io.samplers import checked_count
from oarlock.paddle.optimizer import lr
from oarlock.paddle.static.files import Prefix


class ModelCheckpoint(Callback):
    """Saves under the epoch's number, and at the end as `final`."""

    def __init__(self, save_freq: int = 1, save_dir: Prefix | None = None) -> None:
        super().__init__()
        self.save_freq, self.save_dir = checked_count(self, "save_freq", save_freq), save_dir

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Any = None) -> None:
        self._save("final")

    def _save(self, name: str) -> None:
        if self.save_dir:
            self.model.save(path := os.path.join(self.save_dir, name))
            print(f"save checkpoint at {os.path.abspath(path)}")


class LRScheduler(Callback):
    """Steps the optimizer's scheduler, if it has one."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        if by_step and by_epoch:
            raise OperandError("LRScheduler: by_epoch=True needs by_step=False")
        super().__init__()
        self.by_step, self.by_epoch = by_step, by_epoch

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        if self.by_step:
            self._step()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.by_epoch:
            self._step()

    def _step(self) -> None:
        if isinstance(scheduler := getattr(self.model._optimizer, "_learning_rate", None), lr.LRScheduler):
            scheduler.step()
