"""Functions that give the same elements in another dtype, layout or container."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, UnsupportedError
from oarlock.paddle.core.dispatch import RECORDER, apply
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.core.write_times import note_lent
from oarlock.paddle.tensor.conventions import named, sizes_of
from oarlock.paddle.tensor.integer_arguments import Ints, method_with_loose_integers
from oarlock.paddle.tensor.reshaping import reshape

__all__ = ["cast", "cast_", "from_dlpack", "tolist", "view", "view_as"]


@method
def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    return apply("cast", x, dtype=as_dtype(dtype))


cast_ = in_place(cast, reshapes=True)


@method
def astype(self: Tensor, dtype: DTypeLike) -> Tensor:
    """The tensor itself, if it has that dtype already."""
    return self if self._dtype == as_dtype(dtype) else cast(self, dtype)


def _as_method(dtype: str) -> Callable[[Tensor], Tensor]:
    return lambda self: astype(self, dtype)


_SHORT_FORMS = {"bool": "bool", "byte": "uint8", "char": "int8", "short": "int16", "int": "int32", "long": "int64"}
_SHORT_FORMS |= {"half": "float16", "bfloat16": "bfloat16", "float": "float32", "double": "float64"}
_SHORT_FORMS |= {"cfloat": "complex64", "cdouble": "complex128"}
_SHORT_FORMS |= {name: name for name in _SHORT_FORMS.values()}
for _name, _dtype in _SHORT_FORMS.items():
    named(_name, _as_method(_dtype))


@method
def type_as(self: Tensor, other: Tensor) -> Tensor:
    return astype(self, other._dtype)


@method
def to(
    self: Tensor,
    *targets: Any,
    device: Place | str | None = None,
    dtype: DTypeLike | None = None,
    other: Tensor | None = None,
    blocking: bool = True,
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    """Each target is a place, a dtype, or a tensor that has both. Blocking changes nothing on the CPU."""
    for target in targets:
        if isinstance(target, Tensor):
            other = target
        elif isinstance(target, Place) or (isinstance(target, str) and target.split(":")[0] in _DEVICES):
            device = target
        elif not isinstance(target, bool | None):
            dtype = target
    as_place(device)
    dtype = dtype if other is None else other._dtype
    result = self if dtype is None else astype(self, dtype)
    return apply("assign", self) if copy and result is self else result


_DEVICES = ("cpu", "gpu", "cuda", "xpu", "npu")


@method
def cpu(self: Tensor) -> Tensor:
    return self


@method
def _copy_to(self: Tensor, place: Place, blocking: bool) -> Tensor:
    """A copy that has no history."""
    as_place(place)
    return Tensor._holding(self._array.copy())


@method
def is_contiguous(self: Tensor) -> bool:
    return self._data is None or self._data.flags.c_contiguous


@method
def contiguous(self: Tensor) -> Tensor:
    if RECORDER.get() is not None or is_contiguous(self):
        return self
    copy = apply("assign", self)
    copy._data = np.asarray(copy._array, order="C")
    if copy._value is not None:
        copy._value.data = copy._data
    return copy


@method_with_loose_integers
def view(x: Tensor, shape_or_dtype: Ints | DTypeLike, name: str | None = None) -> Tensor:
    """The same memory under another shape, or its bytes as another dtype. No gradient passes the latter."""
    if isinstance(shape_or_dtype, list | tuple | int | Tensor):
        return reshape(x, shape_or_dtype)
    if RECORDER.get() is not None:
        raise UnsupportedError("view: a program cannot read a tensor's bytes as another dtype")
    dtype = as_dtype(shape_or_dtype)  # type: ignore[arg-type]
    try:
        return Tensor._holding(x._array.view(dtype))
    except ValueError:
        raise OperandError(f"view: the last axis of {x._type} is not a contiguous run of whole {dtype}") from None


@method
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    return reshape(x, sizes_of(other))


def tolist(x: Tensor) -> Any:
    return x.tolist()


def from_dlpack(dlpack: Any, *, device: Place | str | None = None, copy: bool | None = None) -> Tensor:
    """Shares the memory of a capsule, or of any object that has `__dlpack__`, unless `copy` is set."""
    as_place(device)
    if type(dlpack).__name__ == "PyCapsule":
        capsule = dlpack
        dlpack = SimpleNamespace(__dlpack__=lambda **_: capsule)
    if not hasattr(dlpack, "__dlpack__"):
        raise ArgumentTypeError(f"from_dlpack takes an object with __dlpack__, not {type(dlpack).__name__}")
    # Through its own array, a write is noticed by the gradients that saved the tensor.
    if isinstance(dlpack, Tensor):
        array = dlpack._array
    else:  # Older releases of NumPy make all that comes through DLPack read-only.
        array = dlpack.view(np.ndarray) if isinstance(dlpack, np.ndarray) else np.from_dlpack(dlpack)
    if as_dtype(array.dtype) != array.dtype:
        raise ArgumentTypeError(f"from_dlpack: a tensor cannot hold {array.dtype}")
    if not copy and not isinstance(dlpack, Tensor):
        note_lent(array)
    return Tensor._holding(array.copy() if copy else array)
