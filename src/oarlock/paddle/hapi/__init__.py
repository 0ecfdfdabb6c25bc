"""The high-level API: a loop that trains a network, and accounts of a network's size."""

from oarlock.paddle.hapi.dynamic_flops import flops
from oarlock.paddle.hapi.model import Model
from oarlock.paddle.hapi.model_summary import summary

__all__ = ["Model", "flops", "summary"]
