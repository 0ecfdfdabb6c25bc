"""Oarlock compiles PaddlePaddle models to machine code and runs them."""

from oarlock import preloading  # noqa: F401 (before NumPy)
from oarlock.aliasing import install_as_paddle
from oarlock.engine.engine import Engine, TensorSpec
from oarlock.engine.explanation import Explanation
from oarlock.engine.exporting import export_onnx
from oarlock.engine.loading import load
from oarlock.engine.marks import Mark
from oarlock.engine.profile import Profile, Range
from oarlock.engine.profile_files import read_profiles, write_profiles
from oarlock.engine.recording import ProfileRecorder, record_profiles
from oarlock.errors import InputError, ModelError, OarlockError, UnsupportedError

__version__ = "0.1.0"

__all__ = [
    "Engine",
    "Explanation",
    "InputError",
    "Mark",
    "ModelError",
    "OarlockError",
    "Profile",
    "ProfileRecorder",
    "Range",
    "TensorSpec",
    "UnsupportedError",
    "export_onnx",
    "install_as_paddle",
    "load",
    "read_profiles",
    "record_profiles",
    "write_profiles",
]
