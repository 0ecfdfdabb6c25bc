"""Processes that load batches ahead of their use. Each has its own copy of the dataset.

`concurrent.futures` would serve, but it waits for ever if a worker is killed while it sends a large batch.
"""

import multiprocessing
import os
import pickle
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice
from multiprocessing.connection import wait
from typing import Any

import numpy as np

from oarlock.errors import StateError
from oarlock.paddle.io.batches import Fetcher
from oarlock.paddle.io.worker_process import Failure, Task, Worker, WorkerInfo

# How long a worker may take over its last batch, once it is no longer wanted.
_PATIENCE_SECONDS = 2.0


class Workers:
    """Batches go to the workers in turn, so their order and their random numbers do not depend on timing."""

    def __init__(
        self, fetcher: Fetcher, count: int, prefetch: int, timeout: float, init: Callable[[int], None] | None
    ) -> None:
        self._prefetch, self._timeout = prefetch, timeout
        self._children: list[_Child] = []
        # Those that owe an answer, in the order of the tasks.
        self._owing: deque[_Child] = deque()
        self.close = weakref.finalize(self, _shut_down, self._children, os.getpid())
        first_seed = np.random.randint(2**31 - count)
        try:
            for number in range(count):
                info = WorkerInfo(number, count, fetcher.dataset, first_seed + number)
                self._children.append(_Child(Worker(info, fetcher, init)))
            self._have_all_do("prepare")
        except BaseException:
            self.close()
            raise

    def fetch(self, keys: Iterable[Any]) -> Iterator[Any]:
        self._drop_answers()
        turns = zip(cycle(self._children), keys)
        while True:
            for child, key in islice(turns, self._prefetch * len(self._children) + 1 - len(self._owing)):
                self._ask(child, ("fetch", key))
            if not self._owing:
                return
            yield self._result()

    def stream(self) -> Iterator[Any]:
        self._drop_answers()
        self._have_all_do("start_stream")
        for child in self._children * self._prefetch:
            self._ask(child, ("next_batch",))
        while self._owing:
            child = self._owing[0]
            for batch in self._result():
                self._ask(child, ("next_batch",))
                yield batch

    def _have_all_do(self, method: str) -> None:
        for child in self._children:
            self._ask(child, (method,))
        while self._owing:
            self._result()

    def _drop_answers(self) -> None:
        """Those for an epoch that was left early."""
        while self._owing:
            self._answer()

    def _ask(self, child: "_Child", task: Task) -> None:
        child.send(task)
        self._owing.append(child)

    def _answer(self) -> bytes:
        try:
            return self._owing.popleft().receive(self._timeout)
        except BaseException:  # After an interrupt too, part of an answer may be left unread.
            self.close()
            raise

    def _result(self) -> Any:
        """A worker's own error is raised as it is, with its traceback as the cause."""
        result = pickle.loads(self._answer())
        if isinstance(result, Failure):
            raise result.error from StateError(f"in a DataLoader's worker:\n{result.trace}")
        return result


class _Child:
    """The parent's side of a worker."""

    def __init__(self, worker: Worker) -> None:
        self.connection, far_end = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=worker.serve, args=[far_end], daemon=True)
        # The worker alone must hold that end, so that its death closes it.
        with far_end:
            self.process.start()

    def send(self, task: Task) -> None:
        with suppress(ConnectionError):  # `receive` tells why.
            self.connection.send(task)

    def receive(self, timeout: float) -> bytes:
        ready = wait([self.connection, self.process.sentinel], timeout or None)
        if not ready:
            raise StateError(f"DataLoader: a worker gave no batch within the timeout of {timeout} seconds")
        if self.connection in ready:
            with suppress(EOFError, OSError):
                return self.connection.recv_bytes()
        self.process.join()
        status = self.process.exitcode or 0
        cause = f"with status {status}" if status >= 0 else f"of signal {-status}, perhaps for lack of memory"
        raise StateError(f"DataLoader: a worker process died {cause}")


def _shut_down(children: Sequence[_Child], owner: int) -> None:
    # A forked process inherits the finalizers of its parent's other loaders.
    if os.getpid() != owner:
        return
    for child in children:
        child.send(None)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for child in children:
        child.process.join(max(deadline - time.monotonic(), 0))
        child.process.kill()
        child.process.join()
        child.connection.close()
