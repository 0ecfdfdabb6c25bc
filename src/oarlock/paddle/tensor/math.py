"""Paddle keeps elementwise functions, reductions and running totals in one module."""

from oarlock.paddle.tensor import cumulative, elementwise, reductions, unary
from oarlock.paddle.tensor.cumulative import *  # noqa: F403
from oarlock.paddle.tensor.elementwise import *  # noqa: F403
from oarlock.paddle.tensor.reductions import *  # noqa: F403
from oarlock.paddle.tensor.unary import *  # noqa: F403

__all__: list[str] = []
__all__ += cumulative.__all__
__all__ += elementwise.__all__
__all__ += reductions.__all__
__all__ += unary.__all__
