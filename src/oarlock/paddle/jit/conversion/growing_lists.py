"""Lists of tensors whose length only a run can tell.

Such a list stays the same Python object, and holds one `Items` for that stretch of it. So `append` needs no help.
"""

from collections.abc import Sequence
from typing import Any, NoReturn
from weakref import WeakSet

from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import TensorType
from oarlock.ir.types import INT64, UNKNOWN
from oarlock.paddle.core.conversion import as_tensor, converted
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.nn.control_flow import while_loop
from oarlock.paddle.static.nn.recording import common_type
from oarlock.paddle.tensor.conventions import flattened, select, sizes_of
from oarlock.paddle.tensor.creation import zeros
from oarlock.paddle.tensor.joining import concat


class Items:
    """`data` has the elements end to end. `table` has a row for each item: its number of elements, then its shape."""

    def __init__(self, type: TensorType, data: Tensor, table: Tensor) -> None:
        self.type, self.data, self.table = type, data, table
        _ALIVE.add(self)

    @staticmethod
    def of(entries: Sequence[Any], type: TensorType | None = None) -> "Items":
        type = type or item_type(entries)
        data, table = [], []
        for entry in entries:
            if isinstance(entry, Items):
                data.append(entry.data)
                table.append(entry.table)
                continue
            item = as_tensor(entry, type.dtype)
            data.append(flattened(item))
            row = [as_tensor(size, INT64) for size in (*sizes_of(data[-1]), *sizes_of(item))]
            table.append(apply("stack", row, axis=0).unsqueeze(0))
        if len(entries) < 2:
            return Items(type, *(data or [zeros([0], type.dtype)]), *(table or [zeros([0, 1 + type.rank], INT64)]))
        return Items(type, concat(data), concat(table))

    def __bool__(self) -> NoReturn:
        raise UnsupportedError(NO_PLAIN_LIST)

    @property
    def length(self) -> Tensor:
        return as_tensor(sizes_of(self.table)[0], INT64)

    def read(self, position: Tensor | int) -> Tensor:
        position = as_tensor(position, INT64).reshape([1])
        position = select(position < 0, position + self.length, position)
        row = self.table.gather(position)[0]
        start = self.table[:, 0].cumsum().gather(position)[0] - row[0]
        return self._shaped(self.data[start : start + row[0]], [], row)

    def without_last(self) -> "Items":
        return Items(self.type, self.data[: self.table[:-1, 0].sum()], self.table[:-1])

    def stacked(self, axis: int) -> Tensor:
        """Items of different shapes do not fill that of the largest, so the run fails."""
        whole = self._shaped(self.data, [self.length], self.table.max(0))
        moved: Tensor = whole.moveaxis(0, axis)
        return moved

    def joined(self, axis: int) -> Tensor:
        if not -self.type.rank <= axis < self.type.rank:
            raise OperandError(f"concat: axis {axis} is out of range for rank {self.type.rank}")
        axis %= self.type.rank
        if self.type.shape[axis] != UNKNOWN:
            return apply("flatten", self.stacked(axis), start_axis=axis, stop_axis=axis + 1)
        whole: Tensor = while_loop(
            lambda position, whole: position < self.length,
            lambda position, whole: (position + 1, concat([whole, self.read(position)], axis)),
            [1, self.read(0)],
        )[1]
        return whole

    def _shaped(self, elements: Tensor, leading: list[Tensor], row: Tensor) -> Tensor:
        sizes = [row[1 + axis] if size == UNKNOWN else size for axis, size in enumerate(self.type.shape)]
        return apply("reshape", converted(elements, self.type.dtype), [*leading, *sizes])


# While there is none, no list needs searching.
_ALIVE: WeakSet[Items] = WeakSet()

NO_PLAIN_LIST = "a list whose length depends on a tensor takes len, for, an index, append, pop(), concat and stack"


def is_growing(thing: object) -> bool:
    return bool(_ALIVE) and isinstance(thing, list | tuple) and any(isinstance(entry, Items) for entry in thing)


def not_growing(thing: Any) -> Any:
    """For where Python would take an `Items` for one item."""
    if is_growing(thing):
        raise UnsupportedError(NO_PLAIN_LIST)
    return thing


def item_type(entries: Sequence[Any]) -> TensorType:
    types = []
    for entry in entries:
        if not isinstance(entry, Items | Tensor | int | float):
            kind = type(entry).__name__
            raise OperandError(f"a list whose length depends on a tensor holds tensors or numbers, not {kind}")
        types.append(entry.type if isinstance(entry, Items) else as_tensor(entry)._type)
    found = types[0]
    for other in types[1:]:
        found = common_type(found, other, "the items of a list whose length depends on a tensor")
    return found


class Indexer:
    """Takes the subscripts of a list or a tuple, which may be traced, or grow."""

    def __init__(self, entries: Any) -> None:
        self._entries = entries

    def __getitem__(self, key: Any) -> Any:
        if not (is_growing(self._entries) or (isinstance(key, Tensor) and key._data is None)):
            return self._entries[key]
        if not isinstance(key, Tensor | int):
            raise UnsupportedError(NO_PLAIN_LIST)
        return Items.of(self._entries).read(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        not_growing(self._entries)[key] = value

    def __delitem__(self, key: Any) -> None:
        del not_growing(self._entries)[key]


def indexable(thing: Any) -> Any:
    return Indexer(thing) if isinstance(thing, list | tuple) else thing
