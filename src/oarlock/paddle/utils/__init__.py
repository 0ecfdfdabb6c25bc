"""Optional imports, nests, and checks of the release and the installation."""

import importlib
from types import ModuleType

from oarlock.paddle.core.structures import map_structure
from oarlock.paddle.utils.nests import flatten, pack_sequence_as
from oarlock.paddle.utils.releases import deprecated, require_version

__all__ = ["deprecated", "flatten", "map_structure", "pack_sequence_as", "require_version", "run_check", "try_import"]

_DISTRIBUTIONS = {"cv2": "opencv-python", "PIL": "pillow", "yaml": "pyyaml"}


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        package = module_name.partition(".")[0]
        advice = f"cannot import {module_name} ({error}); try `pip install {_DISTRIBUTIONS.get(package, package)}`"
        raise ImportError(advice if err_msg is None else err_msg, name=module_name) from error


def run_check() -> None:
    """Compiles a small network with a loop, and compares its results with those of the reference back end."""
    from oarlock.paddle.self_check import check_generated_code

    check_generated_code()
    print("Oarlock stands in for Paddle, and works on this CPU.")
