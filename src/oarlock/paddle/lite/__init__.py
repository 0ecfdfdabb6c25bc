"""Paddle-Lite's Python API for `.nb` files, as in `paddlelite.lite`."""

from oarlock.paddle.lite.config import MobileConfig
from oarlock.paddle.lite.enums import PowerMode, PrecisionType, TargetType
from oarlock.paddle.lite.predictor import LightPredictor, create_paddle_predictor
from oarlock.paddle.lite.tensor import Tensor

__all__ = [
    "LightPredictor",
    "MobileConfig",
    "PowerMode",
    "PrecisionType",
    "TargetType",
    "Tensor",
    "create_paddle_predictor",
]
