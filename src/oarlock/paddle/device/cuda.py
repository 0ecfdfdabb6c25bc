"""The GPUs that clients are told of. Tensors live on none; only a predictor uses one."""

import os

from oarlock.backends.cuda.driver import open_gpu


def device_count() -> int:
    """0 unless OARLOCK_GPU is 1: a client that sees a GPU takes it by default, and may then move tensors there."""
    return open_gpu().device_count if os.environ.get("OARLOCK_GPU") == "1" else 0
