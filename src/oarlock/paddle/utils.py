"""Optional imports, and a check of the installation."""

import importlib
from types import ModuleType

import numpy as np

from oarlock.errors import StateError
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.jit import to_static

__all__ = ["run_check", "try_import"]

_DISTRIBUTIONS = {"cv2": "opencv-python", "PIL": "pillow", "yaml": "pyyaml"}


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        package = module_name.partition(".")[0]
        advice = f"cannot import {module_name} ({error}); try `pip install {_DISTRIBUTIONS.get(package, package)}`"
        raise ImportError(advice if err_msg is None else err_msg, name=module_name) from error


def run_check() -> None:
    """Compiles and runs a small matrix product."""
    matrix = np.arange(64, dtype=np.float32).reshape(8, 8)
    square = to_static(lambda x: x @ x)(to_tensor(matrix))
    if not np.array_equal(square.numpy(), matrix @ matrix):
        raise StateError("a compiled matrix product differs from NumPy's on this machine")
    print("Oarlock stands in for Paddle, and works on this CPU.")
