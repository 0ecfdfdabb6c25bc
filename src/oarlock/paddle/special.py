"""Special functions, under PyTorch's module name."""

from oarlock.paddle import tensor

expm1, logsumexp, softmax = (vars(tensor)[name] for name in ("expm1", "logsumexp", "softmax"))

__all__ = ["expm1", "logsumexp", "softmax"]
