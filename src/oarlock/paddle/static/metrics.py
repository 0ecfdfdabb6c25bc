"""The metrics that Paddle offers for programs too."""

from oarlock.paddle.metric import accuracy

__all__ = ["accuracy"]
