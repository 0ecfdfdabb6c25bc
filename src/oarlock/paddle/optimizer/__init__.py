"""Optimizers, and schedules for their learning rate."""

from oarlock.paddle.optimizer import lr
from oarlock.paddle.optimizer.adam import Adam, AdamW
from oarlock.paddle.optimizer.descent import SGD, Adagrad, Momentum, RMSProp
from oarlock.paddle.optimizer.optimizer import Optimizer

__all__ = ["SGD", "Adagrad", "Adam", "AdamW", "Momentum", "Optimizer", "RMSProp", "lr"]
