"""Threads for work that leaves the GIL free.

Python's `ThreadPoolExecutor` takes no work once the main thread has returned, though a server's threads may run on.
It also takes a lock that a waiting fork holds.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any


class Helpers(Executor):
    """Each task gets a thread. With `most` at work, `submit` waits."""

    def __init__(self, most: int) -> None:
        self._free = threading.Semaphore(most)
        self._threads: list[threading.Thread] = []

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def work() -> None:
            try:
                future.set_result(task(*arguments, **keywords))
            except BaseException as error:
                future.set_exception(error)
            finally:
                self._free.release()

        self._free.acquire()
        future.set_running_or_notify_cancel()
        thread = threading.Thread(target=work, name="oarlock helper", daemon=False)
        thread.start()
        self._threads.append(thread)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for thread in self._threads if wait else ():
            thread.join()
