"""What `Model` calls between the steps of its loops."""

from oarlock.paddle.core.refusals import refused
from oarlock.paddle.hapi.callbacks.callback import Callback
from oarlock.paddle.hapi.callbacks.plateaus import EarlyStopping, ReduceLROnPlateau
from oarlock.paddle.hapi.callbacks.progress import ProgBarLogger
from oarlock.paddle.hapi.callbacks.routines import LRScheduler, ModelCheckpoint

VisualDL, WandbCallback = (
    refused(name, "is not supported: it reports to another program, as a Callback of your own can")
    for name in ("VisualDL", "WandbCallback")
)

__all__ = ["Callback", "EarlyStopping", "LRScheduler", "ModelCheckpoint", "ProgBarLogger", "ReduceLROnPlateau"]
