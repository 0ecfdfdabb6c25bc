"""Writes graphs of primitives as ONNX. It needs the `onnx` package."""

from oarlock.formats.onnx.model import refusals, size_inputs, to_onnx, write_model
from oarlock.formats.onnx.nodes import refusal

__all__ = ["refusal", "refusals", "size_inputs", "to_onnx", "write_model"]
