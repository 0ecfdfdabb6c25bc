"""Quantises a trained model to int8, from samples of its input."""

from oarlock.engine.quantization.quantizing import LayerReport, Quantized, quantize_program
from oarlock.engine.quantization.samples import Sample
from oarlock.engine.quantization.saving import is_legacy, model_files

__all__ = ["LayerReport", "Quantized", "Sample", "is_legacy", "model_files", "quantize_program"]
