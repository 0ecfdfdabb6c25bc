"""Paddle's files as programs. This module stays empty so that finding a model imports no reader."""
