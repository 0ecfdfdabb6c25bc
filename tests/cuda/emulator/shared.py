"""The shared memory of several blocks, watched for races and for copies that are still under way."""

from typing import NamedTuple

import numpy as np

from tests.cuda.emulator.memory import KernelError, cell_numbers, cells, padded, poisoned

_NOBODY = -1


class _Access(NamedTuple):
    """For each thread that takes part: its number in the batch, its cell, and the group that a copy belongs to."""

    size: int
    threads: np.ndarray
    places: np.ndarray
    groups: np.ndarray

    def only(self, chosen):
        return _Access(self.size, self.threads[chosen], self.places[chosen], self.groups[chosen])


class SharedMemory:
    """Two threads race if they touch one byte between the same two barriers, and one of them writes it."""

    def __init__(self, blocks, threads, nbytes):
        self._threads, self._nbytes = threads, nbytes
        self._content = poisoned(blocks * padded(nbytes))
        self._writers = np.full(self._content.size, _NOBODY, np.int16)
        self._arriving = np.zeros(self._content.size, bool)
        self._committed = np.zeros(blocks * threads, np.int32)
        self._reads, self._copies = [], []

    def load(self, threads, offsets, size, for_others=False):
        access = self._access(threads, offsets, size)
        self._check_arrived(access)
        self._reads.append((access, for_others))
        return cells(self._content, size)[access.places]

    def store(self, threads, offsets, values):
        self._store(self._access(threads, offsets, values.itemsize), values)

    def start_copy(self, threads, offsets, values):
        access = self._access(threads, offsets, values.itemsize)
        self._store(access, values)
        self._mark_arriving(access, True)
        self._copies.append(access)

    def commit_copies(self, threads):
        self._committed[threads] += 1

    def await_copies(self, threads, groups_left):
        first_left = np.full_like(self._committed, -1)
        first_left[threads] = self._committed[threads] - groups_left
        copies, self._copies = self._copies, []
        for access in copies:
            done = access.groups < first_left[access.threads]
            if done.any():
                # Other threads see the copy only after the next barrier.
                self._claim(arrived := access.only(done))
                self._mark_arriving(arrived, False)
            if not done.all():
                self._copies.append(access.only(~done))

    def synchronise(self, blocks):
        """Ends the interval of the blocks that the mask turns on."""
        reads, self._reads = self._reads, []
        for access, for_others in reads:
            self._check_writers(access, "read", for_others)
            if not blocks.all():
                self._reads.append((access.only(~blocks[access.threads // self._threads]), for_others))
        self._writers.reshape(blocks.size, padded(self._nbytes))[blocks] = _NOBODY

    def _access(self, threads, offsets, size):
        places = cell_numbers(offsets, size, self._nbytes, "the shared memory")
        places += threads // self._threads * (padded(self._nbytes) // size)
        return _Access(size, threads, places, self._committed[threads])

    def _store(self, access, values):
        self._check_arrived(access)
        self._claim(access)
        content = cells(self._content, access.size)
        content[access.places] = values
        if content[access.places].tobytes() != values.tobytes():
            raise KernelError("a race in shared memory: threads write different values to one place")

    def _claim(self, access):
        self._check_writers(access, "written")
        names = np.repeat(access.threads.astype(np.int16), access.size)
        cells(self._writers, access.size)[access.places] = cells(names, access.size)

    def _check_writers(self, access, verb, for_others=False):
        writers = cells(self._writers, access.size)[access.places].view(np.int16).reshape(-1, access.size)
        if writers.max(initial=_NOBODY) == _NOBODY:
            return
        clashes = (writers != _NOBODY) & ((writers != access.threads[:, None]) | for_others)
        if clashes.any():
            row, byte = np.argwhere(clashes)[0]
            offset = (access.places[row] * access.size + byte) % padded(self._nbytes)
            raise KernelError(
                f"a race in shared memory: byte {offset} is {verb} by thread {access.threads[row] % self._threads}"
                f" and written by thread {writers[row, byte] % self._threads}, with no barrier between"
            )

    def _mark_arriving(self, access, arriving):
        cells(self._arriving, access.size)[access.places] = cells(np.full(access.size, arriving), access.size)

    def _check_arrived(self, access):
        if self._copies and cells(self._arriving, access.size)[access.places].view(bool).any():
            raise KernelError("the destination of a copy is used before the wait for its group")
