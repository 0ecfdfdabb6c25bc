"""One call of `fit`, `evaluate` or `predict`: its passes over the data, and the events that its callbacks get."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.paddle.core.structures import listed, map_structure
from oarlock.paddle.hapi.callbacks import Callback, EarlyStopping, LRScheduler, ModelCheckpoint, ProgBarLogger
from oarlock.paddle.io import DataLoader, Dataset, DistributedBatchSampler, IterableDataset
from oarlock.paddle.static.files import Prefix

Logs = dict[str, Any]
Callbacks = Callback | Sequence[Callback] | None


def as_batches(data: Any, size: int, workers: int, shuffle: bool = False, drop_last: bool = False) -> Iterable[Any]:
    """What is not a Dataset gives batches already. As in Paddle, the epoch's number seeds the shuffle."""
    if isinstance(data, IterableDataset):
        return DataLoader(data, batch_size=size, drop_last=drop_last, num_workers=workers)
    if isinstance(data, Dataset):
        sampler = DistributedBatchSampler(data, size, 1, 0, shuffle, drop_last)
        return DataLoader(data, batch_sampler=sampler, num_workers=workers)
    if not isinstance(data, Iterable):
        raise ArgumentTypeError(f"the data must be a Dataset, or give batches, but is a {type(data).__name__}")
    return data


def length_of(batches: Any) -> int | None:
    try:
        return len(batches)
    except TypeError:
        return None


class Loop:
    def __init__(
        self, callbacks: Callbacks, log_freq: int, verbose: int, save_freq: int = 1, save_dir: Prefix | None = None
    ) -> None:
        """It adds the usual callbacks of the kinds that are not given."""
        self.callbacks = listed(callbacks)
        if classes := [one.__name__ for one in self.callbacks if isinstance(one, type)]:
            raise ArgumentTypeError(f"callbacks are objects, not classes; pass {classes[0]}()")
        if verbose and not self.has(ProgBarLogger):
            self.callbacks.insert(0, ProgBarLogger(log_freq, verbose))
        self.callbacks += [
            one for one in (ModelCheckpoint(save_freq, save_dir), LRScheduler()) if not self.has(type(one))
        ]
        for callback in self.callbacks:
            if isinstance(callback, EarlyStopping):
                callback.save_dir = save_dir
        self._verbose = verbose

    def has(self, kind: type) -> bool:
        return any(isinstance(callback, kind) for callback in self.callbacks)

    def introduce(self, model: Any, metrics: list[str], epochs: int | None = None, steps: int | None = None) -> None:
        params = {"batch_size": None, "epochs": epochs, "steps": steps, "verbose": self._verbose, "metrics": metrics}
        self.tell("set_model", model)
        self.tell("set_params", params)

    def tell(self, event: str, *arguments: Any) -> None:
        for callback in self.callbacks:
            getattr(callback, event)(*arguments)

    def run_pass(
        self, mode: str, batches: Iterable[Any], most: int | None, run_batch: Callable[[int, list[Any]], Logs]
    ) -> Logs:
        """`run_batch` takes the step's number and the batch's fields, and gives what is to be logged."""
        logs: Logs = {}
        for step, batch in enumerate(islice(batches, most)):
            fields: list[Any] = []
            map_structure(fields.append, batch)
            self.tell(f"on_{mode}_batch_begin", step, logs)
            logs.update(run_batch(step, fields), step=step, batch_size=len(fields[0]))
            self.tell(f"on_{mode}_batch_end", step, logs)
        if not logs:
            raise OperandError(f"there is no batch to {mode} on: the data is empty, or an iterator is used up")
        return logs
