"""Paddle's conversion of a saved model for TensorRT."""

from oarlock.paddle.tensorrt.export import Input, PrecisionMode, TensorRTConfig, convert

__all__ = ["Input", "PrecisionMode", "TensorRTConfig", "convert"]
