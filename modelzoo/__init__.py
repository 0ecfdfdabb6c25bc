"""Real Paddle models, and real Paddle's answers, for the tests and the benchmarks. Not shipped.

Importing or using this package never imports Paddle: it runs in a subprocess with a time-out.
"""

from modelzoo.catalog import MODELS, Model
from modelzoo.reference import paddle_outputs

__all__ = ["MODELS", "Model", "paddle_outputs"]
