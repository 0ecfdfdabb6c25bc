"""Paddle Inference's API, on `oarlock.load`."""

from oarlock.paddle.core.dtypes import DataType
from oarlock.paddle.inference.config import Config, PrecisionType
from oarlock.paddle.inference.handles import Tensor
from oarlock.paddle.inference.predictor import Predictor, create_predictor

__all__ = ["Config", "DataType", "PrecisionType", "Predictor", "Tensor", "create_predictor"]
