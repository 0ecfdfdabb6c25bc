"""The classes of Paddle's extension module, and what it tells of the machine."""

import enum

from numpy._core._multiarray_umath import __cpu_features__

from oarlock.formats.schema import DTYPE_NAMES
from oarlock.ir import DType
from oarlock.ir.types import dtype_named
from oarlock.paddle.core.dtypes import DataType
from oarlock.paddle.core.places import CPUPlace, CUDAPlace, Place, as_place
from oarlock.paddle.device import is_compiled_with_cuda, is_compiled_with_rocm, is_compiled_with_xpu
from oarlock.paddle.static.scope import Scope
from oarlock.paddle.tensor.storage import DenseTensor

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "DataType",
    "DenseTensor",
    "Place",
    "Scope",
    "VarDesc",
    "is_bfloat16_supported",
    "is_compiled_with_avx",
    "is_compiled_with_cuda",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "is_float16_supported",
    "op_support_gpu",
    "supports_avx512f",
    "supports_bfloat16",
    "supports_int8",
    "supports_vnni",
]


class VarDesc:
    class VarType(enum.Enum):
        """The dtypes, by their numbers in legacy programs."""

        BOOL = 0
        INT16 = 1
        INT32 = 2
        INT64 = 3
        FP16 = 4
        FP32 = 5
        FP64 = 6
        UINT8 = 20
        INT8 = 21
        BF16 = 22
        COMPLEX64 = 23
        COMPLEX128 = 24

        def __int__(self) -> int:
            return self.value

        @property
        def dtype(self) -> DType:
            """By this NumPy, and so the whole API, takes a member for a dtype."""
            return dtype_named(DTYPE_NAMES[self.value])


def supports_bfloat16() -> bool:
    """Operators take every dtype on every CPU."""
    return True


supports_int8 = supports_bfloat16


def supports_avx512f() -> bool:
    return bool(__cpu_features__.get("AVX512F"))


def supports_vnni() -> bool:
    """Tests ask, since without it oneDNN halves int8 weights. Oarlock's sums of bytes are exact on every CPU."""
    return True


def is_compiled_with_avx() -> bool:
    return bool(__cpu_features__.get("AVX"))


def is_bfloat16_supported(place: Place) -> bool:
    as_place(place)
    return True


is_float16_supported = is_bfloat16_supported


def op_support_gpu(op_type: str) -> bool:
    return False


def _tune(*settings: object) -> None:
    """These say how Paddle decomposes operators, frees memory and picks kernels. None changes a result."""


_set_prim_all_enabled = _set_prim_forward_enabled = _set_prim_backward_enabled = set_prim_eager_enabled = _tune
_set_eager_deletion_mode = set_autotune_range = update_autotune_status = enable_autotune = disable_autotune = _tune
