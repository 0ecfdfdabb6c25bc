"""The callbacks of `Model`, under their public name."""

from oarlock.paddle.hapi.callbacks import *  # noqa: F403
from oarlock.paddle.hapi.callbacks import VisualDL, WandbCallback, __all__  # noqa: F401
