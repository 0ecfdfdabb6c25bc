"""Those of Paddle's global flags that programs commonly set."""

from collections.abc import Mapping, Sequence
from typing import Any

from oarlock.errors import UnsupportedError

# These tune a GPU or an allocator, and change no result on a CPU.
_ADVISORY: dict[str, Any] = {
    "FLAGS_allocator_strategy": "auto_growth",
    "FLAGS_cudnn_batchnorm_spatial_persistent": False,
    "FLAGS_cudnn_deterministic": False,
    "FLAGS_cudnn_exhaustive_search": False,
    "FLAGS_eager_delete_tensor_gb": 0.0,
    "FLAGS_gemm_use_half_precision_compute_type": False,
    "FLAGS_max_inplace_grad_add": 0,
}
_FIXED: dict[str, Any] = {"FLAGS_check_nan_inf": False, "FLAGS_enable_pir_api": True, "FLAGS_use_stride_kernel": True}


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    known, names = _ADVISORY | _FIXED, [flags] if isinstance(flags, str) else flags
    if unknown := [name for name in names if name not in known]:
        raise UnsupportedError(f"Oarlock lacks the flag {', '.join(unknown)}")
    return {name: known[name] for name in names}


def set_flags(flags: Mapping[str, Any]) -> None:
    for name, value in get_flags(list(flags)).items():
        if name in _FIXED and flags[name] != value:
            raise UnsupportedError(f"{name} is always {value}")
    _ADVISORY.update({name: value for name, value in flags.items() if name in _ADVISORY})
