"""Makes a fork wait until no other thread is in the middle of a load or a run.

A child has only the thread that forked. A lock that another one held, in Oarlock, LLVM, NumPy or Python's imports,
would stay held for ever, and what it guarded would stay half made.
"""

import logging  # noqa: F401  Its own hook takes a lock that a run may need, so it must come first, and be called last.
import os
import threading
from contextlib import AbstractContextManager, ExitStack
from typing import Any
from weakref import WeakSet

_forking = threading.RLock()
_is_fork_waiting = False
_all_locks: "WeakSet[Any]" = WeakSet()


class _PerThread(threading.local):
    lock: Any = None
    taken_for_fork: ExitStack


_thread = _PerThread()


def no_fork() -> AbstractContextManager[object]:
    """A block that no other thread's fork can fall into. Blocks nest, and do not hold each other up.

    Enter it before any lock that the block takes. It must not wait for a thread that has yet to enter one.
    """
    lock = _thread.lock
    if lock is None:
        with _forking:
            _all_locks.add(lock := threading.RLock())
            _thread.lock = lock
    elif _is_fork_waiting and not lock._is_owned():
        # Locks are not fair, so a thread that runs in a loop could otherwise keep a fork waiting.
        with _forking:
            pass
    return lock  # type: ignore[no-any-return]


def _before_fork() -> None:
    taken = _thread.taken_for_fork = ExitStack()
    taken.enter_context(_forking)
    taken.callback(_set_waiting, False)
    _set_waiting(True)
    for lock in list(_all_locks):
        taken.enter_context(lock)


def _after_fork() -> None:
    _thread.taken_for_fork.close()


def _set_waiting(is_waiting: bool) -> None:
    global _is_fork_waiting
    _is_fork_waiting = is_waiting


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
