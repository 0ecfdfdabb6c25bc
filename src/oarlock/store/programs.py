"""The cache's key for a program that is in memory."""

import dataclasses
import inspect
import pickle
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import xxhash

from oarlock.backends.disk_cache import LIMIT_BYTES
from oarlock.ir import Graph
from oarlock.ir.regions import graphs_in
from oarlock.operators import OPERATORS, Operator
from oarlock.primitives import Primitive

# A loop may make a new program in each turn, which differs only in its numbers. So for each sequence of operators, a
# process caches the first 64 programs, or fewer where their constants come to an eighth of the cache.
_ALLOWANCE = LIMIT_BYTES // 8
_LEAST_CHARGE = _ALLOWANCE // 64
_charged: Counter[int] = Counter()


def program_digest(program: Graph) -> str | None:
    """Of all that decides its code and its messages. None for a program that is not worth an entry."""
    graphs = list(graphs_in(program))
    kind = hash(tuple(node.op.name for graph in graphs for node in graph.nodes))
    if not program.nodes or _charged[kind] >= _ALLOWANCE:
        return None
    constants = (value.data for graph in graphs for value in graph.constants())
    _charged[kind] += max(sum(data.nbytes for data in constants if data is not None), _LEAST_CHARGE)
    digest = xxhash.xxh3_128()
    pickler = _Describer(
        SimpleNamespace(write=digest.update), 5, buffer_callback=lambda data: digest.update(data.raw())
    )
    pickler.fast = True  # Otherwise the bytes would tell which equal objects are the same one.
    try:
        pickler.dump(program)
    except (pickle.PicklingError, AttributeError, RecursionError, OSError):
        return None  # An attribute is of a local class, the branches nest deeply, or an operator has no source file.
    return f"program {digest.hexdigest()}"


class _Describer(pickle.Pickler):
    """What it writes is only hashed."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, Operator):
            # One that is not in the table lies outside the source that every key covers.
            source = b"" if OPERATORS.get(item.name) is item else Path(inspect.getfile(item.function)).read_bytes()
            return tuple, (item.name, source)
        if dataclasses.is_dataclass(item) and not isinstance(item, type | Graph | Primitive):
            # Without the properties that it happens to have cached.
            return type(item), tuple(getattr(item, field.name) for field in dataclasses.fields(item))
        return NotImplemented
