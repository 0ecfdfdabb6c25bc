"""The GPUs that clients are told of. Tensors live on none; only a predictor uses one, through TensorRT."""

import os

from oarlock.backends.tensorrt.cuda import open_gpu


def device_count() -> int:
    """0 unless OARLOCK_GPU is 1: a client that sees a GPU takes it by default, and without TensorRT."""
    return open_gpu().device_count if os.environ.get("OARLOCK_GPU") == "1" else 0


def max_memory_allocated(device: object = None) -> int:
    """The bytes that tensors took on a GPU."""
    return 0


memory_allocated = memory_reserved = max_memory_reserved = max_memory_allocated


def empty_cache() -> None:
    """No tensor has left memory on a GPU."""
