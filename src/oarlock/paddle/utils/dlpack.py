"""Tensors that share their memory with other libraries."""

from oarlock.paddle.conveniences import to_dlpack
from oarlock.paddle.tensor.casting import from_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
