"""What runs inside a loader's worker: it takes tasks from a connection, and answers each in turn."""

import os
import pickle
import random
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, TypeAlias

import numpy as np

from oarlock.errors import StateError
from oarlock.paddle.io.batches import Fetcher
from oarlock.paddle.tensor.random import seed as seed_tensors

# The name of a method of `Worker`, and its arguments. None asks the worker to end.
Task: TypeAlias = tuple[Any, ...] | None

_PARENT_CHECK_SECONDS = 0.5


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    dataset: Any
    seed: int


@dataclass
class Failure:
    error: Exception
    trace: str


def get_worker_info() -> WorkerInfo | None:
    """None outside a loader's worker."""
    return Worker.running


class Worker:
    running: WorkerInfo | None = None

    def __init__(self, info: WorkerInfo, fetcher: Fetcher, init: Callable[[int], None] | None) -> None:
        self._info, self._fetcher, self._init, self._parent = info, fetcher, init, os.getpid()
        self._tasks: SimpleQueue[Task] = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self._batches: Iterator[Any] = iter(())
        self._is_wanted = True

    def serve(self, connection: Connection) -> None:
        """Threads do the reading and writing, so that neither end waits for the other with a full pipe."""
        Worker.running = self._info
        # Ctrl-C reaches every process of a terminal, and the parent's handlers are not meant for its workers.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for job in (self._receive, self._send):
            threading.Thread(target=job, args=[connection], daemon=True).start()
        while (task := self._tasks.get()) and self._is_wanted:
            self._answers.put(self._answer(*task))

    def prepare(self) -> None:
        for seed in (random.seed, np.random.seed, seed_tensors):
            seed(self._info.seed)
        if self._init is not None:
            self._init(self._info.id)

    def fetch(self, key: Any) -> Any:
        return self._fetcher.fetch(key)

    def start_stream(self) -> None:
        self._batches = self._fetcher.stream()

    def next_batch(self) -> list[Any]:
        """One batch, or none at the end."""
        return list(islice(self._batches, 1))

    def _answer(self, method: str, *arguments: Any) -> bytes:
        try:
            result = getattr(self, method)(*arguments)
        except Exception as error:
            return _pickled_failure(error)
        try:
            return pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            return _pickled_failure(StateError(f"DataLoader: a worker's batch cannot be pickled: {error}"))

    def _receive(self, connection: Connection) -> None:
        """The connection's end is no sign of the parent's: whatever the parent forks keeps it open."""
        try:
            while os.getppid() == self._parent:
                if connection.poll(_PARENT_CHECK_SECONDS):
                    task = connection.recv()
                    self._is_wanted = task is not None
                    self._tasks.put(task)
        finally:
            os._exit(1)

    def _send(self, connection: Connection) -> None:
        with suppress(ConnectionError):
            while True:
                connection.send_bytes(self._answers.get())


def _pickled_failure(error: Exception) -> bytes:
    trace = traceback.format_exc()
    try:
        pickle.loads(answer := pickle.dumps(Failure(error, trace)))
    except Exception:
        return pickle.dumps(Failure(StateError(f"DataLoader: a worker raised {type(error).__name__}: {error}"), trace))
    return answer
