"""Which devices clients are told of. Tensors always live on the CPU."""

from typing import Any

from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.device import cuda


def set_device(device: str | Place) -> Place:
    return as_place(device)


def get_device(input: Tensor | None = None) -> Any:
    """For a tensor, the number of its GPU."""
    if input is not None:
        return input.get_device()
    return "gpu:0" if cuda.device_count() else "cpu"


def is_compiled_with_cuda() -> bool:
    return cuda.device_count() > 0


def is_compiled_with_rocm() -> bool:
    return False


is_compiled_with_xpu = is_compiled_with_ipu = is_compiled_with_cinn = is_compiled_with_distribute = (
    is_compiled_with_rocm
)


def is_compiled_with_custom_device(device_type: str) -> bool:
    return False


def get_all_custom_device_type() -> list[str]:
    return []


get_available_custom_device = get_all_custom_device_type
device_count, is_available = cuda.device_count, is_compiled_with_cuda


def get_available_device() -> list[str]:
    return [f"gpu:{number}" for number in range(device_count())] or ["cpu"]


def get_all_device_type() -> list[str]:
    return ["cpu", "gpu"] if device_count() else ["cpu"]


def get_cudnn_version() -> None:
    return None
