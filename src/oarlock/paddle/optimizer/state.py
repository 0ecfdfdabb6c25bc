"""The arrays that an optimizer keeps for each parameter, and their names in a `.pdopt` file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Array
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.tensor import Tensor

Slots: TypeAlias = dict[str, Array]

_NOT_SLOTS = ("LR_Scheduler", "master_weights", "StructuredToParameterName@@")


@dataclass
class _Entry:
    slots: Slots
    # With `multi_precision`, the float32 weights of which a 16-bit parameter is the rounded copy.
    master: Array | None

    def prefix(self, parameter: Tensor) -> str:
        return parameter.name if self.master is None else f"{parameter.name}_fp32_master_0"


class OptimizerState:
    def __init__(self, initial_slots: Callable[[Array, dict[str, Any]], Slots]) -> None:
        self._initial_slots = initial_slots
        self._entries: dict[Tensor, _Entry] = {}

    def __contains__(self, parameter: Tensor) -> bool:
        return parameter in self._entries

    def of(self, parameter: Tensor, group: dict[str, Any]) -> tuple[Array, Slots]:
        """The weights to update, which have at least 32 bits, and the parameter's slots."""
        entry = self._entries.get(parameter)
        if entry is None:
            entry = self._entries[parameter] = self._new_entry(parameter, group)
        return _widened(parameter._array) if entry.master is None else entry.master, entry.slots

    def _new_entry(self, parameter: Tensor, group: dict[str, Any]) -> _Entry:
        weights = _widened(parameter._array)
        has_master = group.get("multi_precision") and weights is not parameter._array
        return _Entry(self._initial_slots(weights, group), weights if has_master else None)

    def exported(self) -> dict[str, Any]:
        state: dict[str, Any] = {}
        for parameter, entry in self._entries.items():
            for slot, array in entry.slots.items():
                key = f"{entry.prefix(parameter)}_{slot}_0"
                state[key] = _named(array, key)
            if entry.master is not None:
                state.setdefault("master_weights", {})[parameter.name] = _named(entry.master, entry.prefix(parameter))
        return state

    def restore(self, state: Mapping[str, Any], members: Sequence[tuple[Tensor, dict[str, Any]]]) -> None:
        """A parameter that has had no step has no entries. Each key ends in a serial number, which may be any."""
        unused = {key.rpartition("_")[0]: value for key, value in state.items() if key not in _NOT_SLOTS}
        masters = state.get("master_weights", {})
        lacking = []
        for parameter, group in members:
            entry = self._new_entry(parameter, group)
            wanted = {f"{entry.prefix(parameter)}_{slot}": array for slot, array in entry.slots.items()}
            if unused.keys().isdisjoint(wanted) and parameter.name not in masters:
                lacking += [] if parameter.stop_gradient else list(wanted)
                continue
            for key, array in wanted.items():
                if key not in unused:
                    raise OperandError(f"set_state_dict: the state has no '{key}_0'")
                _fill(array, unused.pop(key), key)
            if entry.master is not None and parameter.name in masters:
                _fill(entry.master, masters[parameter.name], parameter.name)
            self._entries[parameter] = entry
        if lacking and unused:
            raise OperandError(
                f"set_state_dict: the state has no '{lacking[0]}_0', and its '{next(iter(unused))}_0' fits no "
                "parameter; internal names depend on the order in which the process made its layers"
            )


def _widened(array: Array) -> Array:
    return array if array.itemsize >= 4 else array.astype(np.float32)


def _named(array: Array, name: str) -> Tensor:
    tensor = Tensor._holding(array)
    tensor.name = name
    return tensor


def _fill(array: Array, saved: Any, key: str) -> None:
    data = as_tensor(saved)._array
    if data.shape != array.shape:
        raise OperandError(f"set_state_dict: {key!r} has shape {list(data.shape)}, but must be {list(array.shape)}")
    array[...] = data
