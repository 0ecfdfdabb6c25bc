"""Penalties on a parameter's size, which an optimizer adds to its gradient."""

import numpy as np

from oarlock.ir import Array

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(coeff={self._coeff})"

    def _gradient(self, weights: Array) -> Array:
        """The penalty's gradient, as a new array."""
        raise NotImplementedError


class L1Decay(WeightDecayRegularizer):
    """The penalty `coeff * sum(abs(w))`."""

    def _gradient(self, weights: Array) -> Array:
        return np.asarray(np.sign(weights) * self._coeff)


class L2Decay(WeightDecayRegularizer):
    """The penalty `coeff * sum(w * w) / 2`. Optimizers fold its gradient into their update."""
