"""Processes that load batches ahead of their use. Each has its own copy of the dataset."""

import multiprocessing.connection
import os
import random
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from dataclasses import dataclass
from itertools import chain, cycle, islice
from typing import Any

import numpy as np

from oarlock.errors import StateError
from oarlock.paddle.io.batches import Fetcher
from oarlock.paddle.tensor.random import seed as seed_tensors


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    dataset: Any
    seed: int


def get_worker_info() -> WorkerInfo | None:
    """None outside a loader's worker."""
    return _Worker.info


class Workers:
    """Batches go to the workers in turn, so their order and their random numbers do not depend on timing."""

    def __init__(
        self, fetcher: Fetcher, count: int, prefetch: int, timeout: float, init: Callable[[int], None] | None
    ) -> None:
        self._prefetch, self._timeout = prefetch, timeout
        self._epoch = 0
        first_seed = np.random.randint(2**31 - count)
        infos = [WorkerInfo(number, count, fetcher.dataset, first_seed + number) for number in range(count)]
        self._pools = [futures.ProcessPoolExecutor(1, None, _Worker.start, (info, fetcher, init)) for info in infos]
        self.close = weakref.finalize(self, _shut_down, self._pools, os.getpid())
        for ready in [pool.submit(_Worker.prepare) for pool in self._pools]:
            self._result(ready)

    def fetch(self, keys: Iterable[Any]) -> Iterator[Any]:
        tasks = (pool.submit(_Worker.fetch, key) for pool, key in zip(cycle(self._pools), keys))
        pending = deque(islice(tasks, self._prefetch * len(self._pools)))
        while pending:
            batch = self._result(pending.popleft())
            pending.extend(islice(tasks, 1))
            yield batch

    def stream(self) -> Iterator[Any]:
        self._epoch = epoch = self._epoch + 1
        turns = chain.from_iterable([self._pools] * self._prefetch)
        pending = deque((pool, pool.submit(_Worker.next_batch, epoch)) for pool in turns)
        while pending:
            pool, task = pending.popleft()
            for batch in self._result(task):
                pending.append((pool, pool.submit(_Worker.next_batch, epoch)))
                yield batch

    def _result(self, task: "futures.Future[Any]") -> Any:
        """A worker's own error is raised as it is, with its traceback as the cause."""
        if not futures.wait([task], self._timeout or None).done:
            self.close()
            raise StateError(f"DataLoader: a worker gave no batch within the timeout of {self._timeout} seconds")
        try:
            return task.result()
        except futures.BrokenExecutor as error:
            self.close()
            raise StateError("DataLoader: a worker process died, perhaps for lack of memory") from error


def _shut_down(pools: Sequence[futures.ProcessPoolExecutor], owner: int) -> None:
    # A forked process inherits the finalizers of its parent's other loaders.
    if os.getpid() != owner:
        return
    for pool in pools:
        # A worker may be stuck, and before Python 3.14 an executor has no public way to end one.
        threading.Thread(target=_reap, args=[list((pool._processes or {}).values())], daemon=True).start()
        pool.shutdown(wait=False, cancel_futures=True)


def _reap(processes: Sequence[Any], patience: float = 2.0) -> None:
    for process in processes:
        if not multiprocessing.connection.wait([process.sentinel], patience):
            process.kill()


class _Worker:
    """The state of this process, if it is a worker."""

    info: WorkerInfo | None = None
    fetcher: Fetcher
    init: Callable[[int], None] | None
    epoch = 0
    batches: Iterator[Any]

    @classmethod
    def start(cls, info: WorkerInfo, fetcher: Fetcher, init: Callable[[int], None] | None) -> None:
        cls.info, cls.fetcher, cls.init = info, fetcher, init
        threading.Thread(target=_exit_with_parent, daemon=True).start()

    @classmethod
    def prepare(cls) -> None:
        """Apart from `start`, where an error would not reach the loader."""
        assert cls.info is not None
        for seed in (random.seed, np.random.seed, seed_tensors):
            seed(cls.info.seed)
        if cls.init is not None:
            cls.init(cls.info.id)

    @classmethod
    def fetch(cls, key: Any) -> Any:
        return cls.fetcher.fetch(key)

    @classmethod
    def next_batch(cls, epoch: int) -> list[Any]:
        """One batch, or none at the end."""
        if epoch != cls.epoch:
            cls.epoch, cls.batches = epoch, cls.fetcher.stream()
        return list(islice(cls.batches, 1))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
