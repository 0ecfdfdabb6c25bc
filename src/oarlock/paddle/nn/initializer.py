"""Paddle's name for the initialisers, which live beside the parameters that they fill."""

from oarlock.paddle.framework.initializer import *  # noqa: F403
