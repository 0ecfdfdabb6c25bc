"""`x[key]` and `x[key] = value`.

A key is applied in two steps. Its integers, slices and new axes give a view; its tensors then pick from that view.
So, as in Paddle and unlike NumPy, an integer does not count as an advanced index when the result's axes are placed.
"""

from dataclasses import dataclass, field
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from oarlock.errors import OperandError, OutOfRangeError
from oarlock.ir import Array
from oarlock.ir.types import BOOL, INT64, UNKNOWN, is_float
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.elementwise import binary
from oarlock.paddle.core.mutation import is_recorded, overwrite, writable_array
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.core.views import mark_view
from oarlock.paddle.tensor.conventions import OPEN_END, select, sizes_of
from oarlock.paddle.tensor.gathering import gather, gather_nd, slice_and_drop, strided_slice
from oarlock.paddle.tensor.integer_arguments import Int, integer
from oarlock.paddle.tensor.reshaping import broadcast_tensors, moveaxis, unsqueeze

_ALL = slice(None)
_BASIC = frozenset((int, slice, NoneType, EllipsisType))


@dataclass
class Subscript:
    # An integer or a slice for each axis of the tensor, and None for each new one.
    basic: list[Any] = field(default_factory=list)
    # Index tensors and masks, by the first axis of the view that they select from.
    advanced: dict[int, Tensor] = field(default_factory=dict)

    @property
    def picked_axes(self) -> list[int]:
        return [first + i for first, index in self.advanced.items() for i in range(_axes_taken(index))]

    @property
    def result_axis(self) -> int:
        """Where the axes of the indices go: in place of the picked axes if those are adjacent, else in front."""
        axes = self.picked_axes
        return axes[0] if axes[-1] - axes[0] + 1 == len(axes) else 0

    def select_with_numpy(self, array: Array) -> tuple[Array, tuple[Any, ...]]:
        """The view, and the key that picks from it."""
        key: list[Any] = []
        reached = 0
        for first, index in self.advanced.items():
            key += *[_ALL] * (first - reached), index._array
            reached = first + _axes_taken(index)
        return array[(*self.basic, ...)], (*key, ...)


@method
def __getitem__(self: Tensor, key: Any) -> Tensor:
    if is_recorded(self):
        subscript = _parse(self, key)
        view = _view(self, subscript.basic)
        return _pick(view, subscript) if subscript.advanced else view
    try:
        if type(key) is not tuple:
            key = (key,)
        if _BASIC.issuperset(map(type, key)):
            array = self._array[key if ... in key else (*key, ...)]
        else:
            subscript = _parse(self, key)
            array, picks = subscript.select_with_numpy(self._array)
            if subscript.advanced:
                return Tensor._holding(array[picks])
    except (IndexError, TypeError, ValueError) as error:
        raise _explained(self, key, error) from None
    view = Tensor._holding(array)
    mark_view(view, self)
    return view


@method
def __setitem__(self: Tensor, key: Any, value: Any) -> None:
    subscript, value = _parse(self, key), as_tensor(value, self._dtype)
    if not is_recorded(self, value):
        try:
            view, picks = subscript.select_with_numpy(writable_array(self))
            # NumPy guards against overlap only in slices.
            overlaps = subscript.advanced and np.may_share_memory(view, value._array)
            view[picks] = value._array.copy() if overlaps else value._array
        except (IndexError, ValueError) as error:
            raise _explained(self, key, error) from None
        return
    if subscript.advanced:
        value = _put(_view(self, subscript.basic), subscript, value)
    ranges = _Ranges(subscript.basic)
    attrs = {"axes": ranges.axes, "decrease_axes": ranges.dropped, "none_axes": ranges.new_axes}
    overwrite(self, apply("set_value_with_tensor", self, value, ranges.starts, ranges.ends, ranges.steps, **attrs))


def _explained(x: Tensor, key: Any, error: Exception) -> Exception:
    """Oarlock's error for one of NumPy's."""
    _parse(x, key)
    kind = OutOfRangeError if isinstance(error, IndexError) else OperandError
    return kind(f"subscript of a tensor of shape {x.shape}: {error}")


def _parse(x: Tensor, key: Any) -> Subscript:
    entries = [_entry(item) for item in (key if isinstance(key, tuple) else (key,))]
    shape, ellipses = x.shape, sum(entry is ... for entry in entries)
    untouched = len(shape) - sum(map(_axes_taken, entries))
    if untouched < 0 or ellipses > 1:
        fault = "more than one ellipsis" if ellipses > 1 else "too many indices"
        raise OutOfRangeError(f"the subscript of a tensor of shape {shape} has {fault}")
    subscript, axis, view_axis = Subscript(), 0, 0
    for entry in entries if ellipses else [*entries, ...]:
        taken = untouched if entry is ... else _axes_taken(entry)
        kept = [entry]
        if entry is ...:
            kept = [_ALL] * taken
        elif isinstance(entry, Tensor) and (entry.ndim or entry._dtype == BOOL):
            if entry._dtype == BOOL:
                _check_mask(entry, shape[axis : axis + taken])
            # A lone truth value is a mask on a new axis.
            subscript.advanced[view_axis] = entry if taken else unsqueeze(entry, 0)
            kept = [_ALL] * taken or [None]
        elif type(entry) is int and shape[axis] != UNKNOWN and not -shape[axis] <= entry < shape[axis]:
            raise OutOfRangeError.describe(entry, shape[axis])
        subscript.basic += kept
        axis += taken
        view_axis += sum(not isinstance(item, int | Tensor) for item in kept)
    return subscript


def _entry(item: Any) -> Any:
    """None, an ellipsis, an int, a slice or a tensor."""
    if type(item) is slice:
        parts = [x if x is None else integer(x, "a slice") for x in (item.start, item.stop, item.step)]
        if type(parts[2]) is int and parts[2] == 0:
            raise OperandError("the step of a slice cannot be 0")
        return slice(*parts)
    if type(item) in _BASIC:
        return item
    index = as_tensor(list(item) if isinstance(item, range) else item)
    if is_float(index._dtype):
        if not isinstance(item, list | tuple | range) or index.size:
            raise OutOfRangeError(f"a subscript holds integers or truth values, not {index._type}")
        return as_tensor(index, INT64)
    return integer(index, "an index") if index.ndim == 0 and index._dtype != BOOL else index


def _axes_taken(entry: Any) -> int:
    if isinstance(entry, Tensor) and entry._dtype == BOOL:
        return entry.ndim
    return int(entry is not None and entry is not ...)


def _check_mask(mask: Tensor, sizes: list[int]) -> None:
    if any(a != b and UNKNOWN not in (a, b) for a, b in zip(mask.shape, sizes, strict=True)):
        raise OutOfRangeError(f"a mask of shape {mask.shape} cannot select from axes of sizes {sizes}")


class _Ranges:
    """Integers, slices and new axes, in the terms of Paddle's operators."""

    def __init__(self, basic: list[Any]) -> None:
        self.axes: list[int] = []
        self.starts: list[Int] = []
        self.ends: list[Int] = []
        self.steps: list[Int] = []
        self.dropped: list[int] = []
        # As places in the view.
        self.new_axes = [i for i, x in enumerate(x for x in basic if not isinstance(x, int | Tensor)) if x is None]
        for axis, entry in enumerate(entry for entry in basic if entry is not None):
            if not isinstance(entry, slice):
                self.dropped.append(axis)
                self._add(axis, entry, self._end_after(entry), 1)
            elif any(part is not None for part in (entry.start, entry.stop, entry.step)):
                step = 1 if entry.step is None else entry.step
                first, last = self._whole_range(step)
                self._add(
                    axis,
                    first if entry.start is None else entry.start,
                    last if entry.stop is None else entry.stop,
                    step,
                )

    def _add(self, axis: int, start: Int, end: Int, step: Int) -> None:
        self.axes.append(axis)
        self.starts.append(start)
        self.ends.append(end)
        self.steps.append(step)

    @staticmethod
    def _end_after(index: Int) -> Int:
        if isinstance(index, int):
            return OPEN_END if index == -1 else index + 1
        return select(index == -1, OPEN_END, index + 1)

    @staticmethod
    def _whole_range(step: Int) -> tuple[Int, Int]:
        if isinstance(step, int):
            return (0, OPEN_END) if step > 0 else (-1, -OPEN_END)
        sign = apply("clip", step, -1, 1)
        return binary("multiply", sign, -OPEN_END), binary("multiply", sign, OPEN_END)


def _view(x: Tensor, basic: list[Any]) -> Tensor:
    old_axes = [entry for entry in basic if entry is not None]
    for axis, entry in reversed(list(enumerate(old_axes))):
        # As a gather, an index that only a run can tell decides no size.
        if isinstance(entry, Tensor):
            x = gather(x, entry, axis)
    ranges = _Ranges([entry for entry in basic if not isinstance(entry, Tensor)])
    if any(type(step) is not int or step != 1 for step in ranges.steps):
        x = strided_slice(x, ranges.axes, ranges.starts, ranges.ends, ranges.steps)
        if dropped := ranges.dropped:
            x = slice_and_drop(x, dropped, [0] * len(dropped), [1] * len(dropped), dropped)
    elif ranges.axes:
        x = slice_and_drop(x, ranges.axes, ranges.starts, ranges.ends, ranges.dropped)
    return unsqueeze(x, ranges.new_axes) if ranges.new_axes or not ranges.axes else x


def _moved(x: Tensor, source: Any, destination: Any) -> Tensor:
    return x if list(source) == list(destination) else moveaxis(x, source, destination)


def _mask_columns(mask: Tensor, view: Tensor, axis: int) -> list[Tensor]:
    if UNKNOWN in (*mask.shape, *view.shape[axis : axis + mask.ndim]):
        # Only the run can compare the sizes, and this reshape makes it do so.
        mask = apply("reshape", mask, sizes_of(view)[axis : axis + mask.ndim])
    return apply_all("unbind", apply("nonzero", mask), axis=1)


def _pick(view: Tensor, subscript: Subscript) -> Tensor:
    columns: list[Tensor] = []
    for axis, index in subscript.advanced.items():
        columns += _mask_columns(index, view, axis) if index._dtype == BOOL else [index]
    columns = [as_tensor(column, INT64) for column in columns]
    axes = subscript.picked_axes
    if len(columns) == columns[0].ndim == 1:
        return gather(view, columns[0], axes[0])
    try:
        positions = apply("stack", broadcast_tensors(columns), axis=-1)
    except OperandError as error:
        raise OutOfRangeError(f"the indices of a subscript must broadcast together: {error}") from None
    count, place = positions.ndim - 1, subscript.result_axis
    picked = gather_nd(_moved(view, axes, range(len(axes))), positions)
    return _moved(picked, range(count), range(place, place + count))


def _put(view: Tensor, subscript: Subscript, value: Tensor) -> Tensor:
    """A copy of the view, with the picked elements replaced."""
    axes, place = subscript.picked_axes, subscript.result_axis
    indices = [index if index._dtype == BOOL else as_tensor(index, INT64) for index in subscript.advanced.values()]
    if place and value.ndim:
        count = max(1 if index._dtype == BOOL else index.ndim for index in indices)
        missing = view.ndim - len(axes) + count - value.ndim
        value = unsqueeze(value, [0] * missing)
        extra = max(-missing, 0)
        value = _moved(value, range(extra + place, extra + place + count), range(extra, extra + count))
    changed = apply("index_put", _moved(view, axes, range(len(axes))), indices, value, accumulate=False)
    return _moved(changed, range(len(axes)), axes)
