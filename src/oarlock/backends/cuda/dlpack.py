"""DLPack's capsules, in which libraries hand each other tensors."""

import ctypes
import functools
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from oarlock.ir import DType

# Types of device.
CPU, CUDA, CUDA_MANAGED = 1, 2, 13

_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_CODES = {kind: code for code, kind in _KINDS.items()}
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Header(ctypes.Structure):
    """A `DLTensor`, with which a capsule of the kind that every library knows starts."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Contents(NamedTuple):
    address: int
    shape: tuple[int, ...]
    dtype_name: str
    is_contiguous: bool


def look_into(capsule: Any) -> Contents:
    """The capsule stays unused. So it keeps the tensor alive, and when it goes, it calls the deleter itself."""
    header = _Header.from_address(_pointer_in(capsule, b"dltensor"))
    shape = tuple(header.shape[: header.rank])
    kind = _KINDS.get(header.code, f"code {header.code} of DLPack, in bits: ")
    name = (kind if kind == "bool" else f"{kind}{header.bits}") + ("" if header.lanes == 1 else f"x{header.lanes}")
    is_contiguous = not header.strides or _is_contiguous(shape, header.strides[: header.rank])
    return Contents(header.data + header.byte_offset, shape, name, is_contiguous)


def make_capsule(owner: object, address: int, shape: tuple[int, ...], dtype: DType, ordinal: int) -> Any:
    """It keeps `owner` alive for as long as the consumer needs the memory.

    NumPy makes it, from an array that nobody reads, and then it is relabelled. A deleter written in Python would not
    be safe while an exception is on its way, or once the interpreter has ended. NumPy's is.
    """
    layout = {"version": 3, "data": (address, False), "shape": shape, "typestr": f"<u{min(dtype.itemsize, 8)}"}
    capsule = np.asarray(SimpleNamespace(__array_interface__=layout, owner=owner)).__dlpack__()
    header = _Header.from_address(_pointer_in(capsule, b"dltensor"))
    header.device_type, header.device_id = CUDA, ordinal
    header.code, header.bits = _CODES[name_of(dtype).rstrip("0123456789")], 8 * dtype.itemsize
    return capsule


@functools.cache
def name_of(dtype: DType) -> str:
    """NumPy takes microseconds to spell it."""
    return dtype.name


def _is_contiguous(shape: tuple[int, ...], strides: list[int]) -> bool:
    expected = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size != 1 and stride != expected:
            return 0 in shape
        expected *= size
    return True
