"""Reverse-mode differentiation of primitives. It calls primitives, so it serves eager tensors and graphs alike."""

from oarlock.autodiff.reverse import gradients

__all__ = ["gradients"]
