"""Paddle keeps elementwise functions, reductions and running totals in one module."""

from oarlock.paddle.tensor.cumulative import *  # noqa: F403
from oarlock.paddle.tensor.elementwise import *  # noqa: F403
from oarlock.paddle.tensor.gathering import multiplex  # noqa: F401
from oarlock.paddle.tensor.linear_systems import inverse  # noqa: F401
from oarlock.paddle.tensor.reductions import *  # noqa: F403
from oarlock.paddle.tensor.reshaping import broadcast_shape, broadcast_shapes  # noqa: F401
from oarlock.paddle.tensor.special import *  # noqa: F403
from oarlock.paddle.tensor.unary import *  # noqa: F403
