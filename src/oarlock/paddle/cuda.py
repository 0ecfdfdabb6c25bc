"""PyTorch's names for what a program asks about GPUs before it settles for the CPU."""

from oarlock.paddle.device import is_available
from oarlock.paddle.device.cuda import (
    device_count,
    empty_cache,
    max_memory_allocated,
    memory_allocated,
    memory_reserved,
)

__all__ = ["device_count", "empty_cache", "is_available", "max_memory_allocated", "memory_allocated", "memory_reserved"]
