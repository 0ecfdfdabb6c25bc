"""Runs segments on an NVIDIA GPU: ONNX, then TensorRT's builder, then its runtime."""
