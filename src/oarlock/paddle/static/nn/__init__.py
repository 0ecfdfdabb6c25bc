"""Control flow, and layers as functions."""

from oarlock.paddle.static.nn.control_flow import case, cond, switch_case, while_loop
from oarlock.paddle.static.nn.layers import fc

__all__ = ["case", "cond", "fc", "switch_case", "while_loop"]
