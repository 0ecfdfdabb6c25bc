"""Nests of lists, tuples and dicts."""

from collections.abc import Callable
from typing import Any

from oarlock.errors import OperandError


def listed(items: Any) -> list[Any]:
    return [] if items is None else list(items) if isinstance(items, list | tuple) else [items]


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """Calls `func` on the leaves that lie at the same place in nests of lists, tuples and dicts."""
    first = structure[0]
    if not isinstance(first, list | tuple | dict):
        return func(*structure)
    if any(len(nest) != len(first) for nest in structure):
        raise OperandError(f"map_structure: the nests differ in length: {[len(nest) for nest in structure]}")
    if isinstance(first, dict):
        mapped = {key: map_structure(func, *(nest[key] for nest in structure)) for key in sorted(first)}
        return type(first)((key, mapped[key]) for key in first)
    items = [map_structure(func, *parts) for parts in zip(*structure, strict=True)]
    return type(first)(*items) if hasattr(first, "_fields") else type(first)(items)
