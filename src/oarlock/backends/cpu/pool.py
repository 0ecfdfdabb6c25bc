"""The process's one thread pool. Its workers are native threads, which never hold the GIL."""

import ctypes
import os
import threading

from oarlock.backends.aligned import aligned_bytes
from oarlock.backends.cpu import abi
from oarlock.backends.cpu.native import LIBC, NativeCode
from oarlock.errors import OarlockError


class _Pool:
    def __init__(self) -> None:
        memory = aligned_bytes(abi.POOL_BYTES)
        addresses = [ctypes.cast(getattr(LIBC, name), ctypes.c_void_p).value for name in abi.SYSTEM_FUNCTIONS]
        memory.view("uint64")[: len(addresses)] = addresses
        _keep_forever(memory)
        self.address: int = memory.ctypes.data
        self.threads = 1
        self.lock = threading.Lock()


def pool_address(threads: int, code: NativeCode) -> int:
    """The pool, with enough workers for `threads`. New ones run their loop from `code`."""
    pool = _pool
    if pool.threads < threads:
        with pool.lock:
            if pool.threads < threads:
                _keep_forever(code)
                if error := code.grow_pool(pool.address, threads):
                    raise OarlockError(f"cannot start {threads} threads: {os.strerror(error)}")
                pool.threads = threads
    return pool.address


def _keep_forever(owner: object) -> None:
    """Workers outlive the interpreter's shutdown, so what they use must never be freed."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


def _start_afresh() -> None:
    global _pool
    _pool = _Pool()


_pool = _Pool()
# A forked child has none of its parent's threads.
os.register_at_fork(after_in_child=_start_afresh)
