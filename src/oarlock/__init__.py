"""Oarlock compiles PaddlePaddle models to machine code and runs them."""

from oarlock.aliasing import install_as_paddle
from oarlock.engine.engine import Engine, TensorSpec
from oarlock.engine.explanation import Explanation
from oarlock.engine.loading import load
from oarlock.errors import InputError, ModelError, OarlockError, UnsupportedError

__version__ = "0.1.0"

__all__ = [
    "Engine",
    "Explanation",
    "InputError",
    "ModelError",
    "OarlockError",
    "TensorSpec",
    "UnsupportedError",
    "install_as_paddle",
    "load",
]
