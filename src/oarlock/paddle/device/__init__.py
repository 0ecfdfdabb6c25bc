"""Which device tensors live on: always the CPU."""

from oarlock.paddle.core.places import Place, as_place


def set_device(device: str | Place) -> Place:
    return as_place(device)


def get_device() -> str:
    return "cpu"


def is_compiled_with_cuda() -> bool:
    return False


is_compiled_with_rocm = is_compiled_with_xpu = is_compiled_with_cuda


def is_compiled_with_custom_device(device_type: str) -> bool:
    return False
