"""Nests of lists, tuples and dicts, to and from the list of their leaves. A dict's are in the order of its keys."""

from collections.abc import Sequence
from typing import Any

from oarlock.errors import OperandError
from oarlock.paddle.core.structures import map_structure


def flatten(nest: Any) -> list[Any]:
    leaves: list[Any] = []
    map_structure(leaves.append, nest)
    return leaves


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    if (count := len(flatten(structure))) != len(flat_sequence):
        raise OperandError(f"pack_sequence_as: the nest has {count} leaves, but there are {len(flat_sequence)} items")
    items = iter(flat_sequence)
    return map_structure(lambda _: next(items), structure)
