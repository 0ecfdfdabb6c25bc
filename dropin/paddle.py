"""Replaces itself with `oarlock.paddle`, unless real Paddle is installed too."""

import os
import sys

from oarlock import OarlockError, install_as_paddle


class ConflictError(OarlockError, ImportError):
    """Two distributions supply `paddle`."""


for folder in sys.path:
    # A folder without this file is only what uninstalling paddlepaddle left behind.
    if os.path.isfile(os.path.join(folder, "paddle", "__init__.py")):
        raise ConflictError(
            f"both oarlock-paddle and real Paddle (in {os.path.abspath(folder)}) supply `paddle`. To use Oarlock, "
            "run `pip uninstall paddlepaddle` (or paddlepaddle-gpu). To use Paddle, run `pip uninstall oarlock-paddle`."
        )

install_as_paddle()
