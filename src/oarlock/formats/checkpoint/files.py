"""Reads and writes training checkpoints (`.pdparams`, `.pdopt`): nests of plain data and arrays in one pickle."""

import os
import pickle
import shutil
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from oarlock.errors import ArgumentTypeError, ModelError, OperandError
from oarlock.formats.checkpoint.unpickling import read_pickle
from oarlock.formats.safe_io.atomic import replacing
from oarlock.ir import Array

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

_NAME_TABLE = "StructuredToParameterName@@"
_PIECE_TABLE = "UnpackBigParamInfor@@"
_PLAIN = (type(None), bool, int, float, str, bytes)
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, MemoryError)


@dataclass(frozen=True, eq=False)
class StoredTensor:
    """What a file marks as a tensor, with its internal name. bfloat16 is held as its bits, in uint16."""

    name: str
    array: Array


def map_leaves(nest: Any, convert: Callable[[Any], Any]) -> Any:
    """A copy of the dicts, lists and tuples, with all else converted. What was shared stays shared."""
    done: dict[int, tuple[Any, Any]] = {}

    def visit(item: Any) -> Any:
        if id(item) not in done:
            # The item is kept too, so that no other takes its id.
            done[id(item)] = item, rebuild(item)
        return done[id(item)][1]

    def rebuild(item: Any) -> Any:
        if isinstance(item, Mapping):
            kind = OrderedDict if isinstance(item, OrderedDict) else dict
            return kind((key, visit(value)) for key, value in item.items())
        if isinstance(item, list | tuple) and not _is_named_array(item):
            return (list if isinstance(item, list) else tuple)(map(visit, item))
        return convert(item)

    return visit(nest)


def _is_named_array(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], np.ndarray)


def read_checkpoint(file: File, keep_name_table: bool = False) -> Any:
    """Tensors come as `StoredTensor`. In a file that marks none, every array is one. Arrays may be read-only."""
    is_path = isinstance(file, str | os.PathLike)
    label = file if is_path else getattr(file, "name", "the stream")
    try:
        if not isinstance(file, str | os.PathLike):
            return _marked(read_pickle(file), keep_name_table)
        with open(file, "rb") as stream:
            return _marked(read_pickle(stream), keep_name_table)
    except OSError as error:
        raise ModelError(f"{label} cannot be read: {error.strerror or error}") from None
    except DAMAGE as error:
        reason = str(error)[:200] or type(error).__name__
        raise ModelError(f"{label} is damaged, or is not a checkpoint that is safe to read: {reason}") from None


def _marked(content: Any, keep_name_table: bool) -> Any:
    if isinstance(content, dict):
        _join_pieces(content)
        names = content.get(_NAME_TABLE, {}) if keep_name_table else content.pop(_NAME_TABLE, {})
        content.update({key: (name, content[key]) for key, name in names.items()})
    named = []

    def mark(leaf: Any) -> Any:
        if _is_named_array(leaf):
            named.append(leaf)
            return StoredTensor(*leaf)
        if not isinstance(leaf, (*_PLAIN, np.ndarray, np.generic)):
            raise ValueError("it holds an object that is neither plain data nor an array")
        return leaf

    content = map_leaves(content, mark)
    if named:
        return content
    return map_leaves(content, lambda leaf: StoredTensor("", leaf) if isinstance(leaf, np.ndarray) else leaf)


def _join_pieces(content: dict[Any, Any]) -> None:
    """Pickle protocols 2 and 3 cannot hold huge arrays, so Paddle cuts them up."""
    for key, layout in content.pop(_PIECE_TABLE, {}).items():
        pieces = [content.pop(piece) for piece in layout["slices"]]
        if not all(isinstance(piece, np.ndarray) for piece in pieces) or len(set(map(id, pieces))) < len(pieces):
            raise ValueError("the pieces of a large array are not distinct arrays")
        content[key] = np.concatenate(pieces).reshape(layout["OriginShape"])


def write_checkpoint(content: Any, file: File, protocol: int = 4) -> None:
    """A path gets the whole new file or keeps the old one. Only what `read_checkpoint` reads is accepted."""
    if protocol not in (2, 3, 4):
        raise OperandError(f"the pickle protocol of a checkpoint must be 2, 3 or 4, not {protocol!r}")
    if isinstance(content, Mapping) and content and all(isinstance(item, StoredTensor) for item in content.values()):
        names = {key: tensor.name for key, tensor in content.items()}
        content = {key: tensor.array for key, tensor in content.items()} | {_NAME_TABLE: names}
    content = map_leaves(content, _storable)
    if isinstance(file, str | os.PathLike):
        _write_atomically(file, lambda stream: pickle.dump(content, stream, protocol))
    else:
        pickle.dump(content, file, protocol)


def _storable(leaf: Any) -> Any:
    if isinstance(leaf, StoredTensor):
        return leaf.name, leaf.array
    array = leaf[1] if _is_named_array(leaf) else leaf
    is_array = type(array) is np.ndarray or isinstance(array, np.generic)
    if type(leaf) in _PLAIN or (is_array and array.dtype.kind in "biufcSU"):
        return leaf
    what = f"an array of {array.dtype}" if is_array else f"a {type(leaf).__name__}"
    raise ArgumentTypeError(
        f"a checkpoint holds tensors, numeric arrays and plain data, not {what}; of a layer, save its state_dict()"
    )


def _write_atomically(path: str | os.PathLike[str], write: Callable[[IO[bytes]], None]) -> None:
    target = Path(os.path.realpath(path))
    if not os.path.basename(path) or target.is_dir():
        raise OperandError(f"a checkpoint's path must name a file, but {os.fspath(path)!r} is a folder")
    if target.exists() and not target.is_file():
        # A pipe or a device must be written to, not replaced.
        with target.open("wb") as stream:
            write(stream)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as partial, partial.open("xb") as stream:
        if target.exists():
            shutil.copymode(target, partial)
        write(stream)
        stream.flush()
        os.fsync(stream.fileno())
