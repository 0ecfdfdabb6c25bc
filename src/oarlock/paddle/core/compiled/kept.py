"""The arrays that compiled steps keep for their gradients.

Those need not be the ones that the same call keeps on NumPy. So a write that does no harm there must do none here.
"""

import functools
import weakref
from collections.abc import Sequence

from oarlock.ir import Array
from oarlock.paddle.core.tape import check_unchanged
from oarlock.paddle.core.write_times import owner_of, write_clock, written_since

_waiting: dict[int, "weakref.ref[Kept]"] = {}


class Kept:
    def __init__(self, arrays: dict[int, Array]) -> None:
        self._arrays, self._time = arrays, write_clock()
        key = id(self)
        _waiting[key] = weakref.ref(self, lambda _, waiting=_waiting: waiting.pop(key))  # type: ignore[misc]

    def read(self, numbers: Sequence[int]) -> list[Array]:
        arrays = [self._arrays[number] for number in numbers]
        check_unchanged(arrays, self._time)
        return arrays

    @functools.cached_property
    def _owners(self) -> set[int]:
        return {id(owner_of(array)) for array in self._arrays.values()}

    def _copy_from(self, owner: Array) -> None:
        for number, array in self._arrays.items():
            if owner_of(array) is owner and not written_since(array, self._time):
                self._arrays[number] = array.copy()


def spare_from_write(array: Array) -> None:
    """Whoever keeps some of its memory takes a copy."""
    if _waiting:
        owner = owner_of(array)
        for reference in list(_waiting.values()):
            if (kept := reference()) is not None and id(owner) in kept._owners:
                kept._copy_from(owner)
