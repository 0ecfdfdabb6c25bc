"""Finds the integers in dequantised weights.

Constant folding and batch norm have multiplied them out, but each output channel still lies on a grid. Reading that
from the numbers serves every form of file alike.
"""

import numpy as np

from oarlock.ir import Array
from oarlock.ir.types import FLOAT32, INT8

# What the largest weight of a channel may stand for, the likeliest first.
_LARGEST = (127, 128, *range(126, 0, -1))
# In steps. A few roundings of float32 move the largest weight by a third of this.
_TOLERANCE = 1e-4
# Training leaves some channels so small that float32 cannot hold their grid. They count as 0.
_NEGLIGIBLE = 1e-30
_PROBE_ROWS = 32


def integer_weights(weight: Array) -> tuple[Array, Array] | None:
    """int8 weights and a step for each index of the last axis, whose product is `weight`, if there are such."""
    if weight.dtype != FLOAT32 or weight.size == 0:
        return None
    rows = weight.reshape(-1, weight.shape[-1])
    highest, lowest = rows.max(0), rows.min(0)
    peaks = np.maximum(highest, -lowest).astype(np.float64)
    if not np.isfinite(peaks).all():
        return None
    integers, steps = np.zeros(rows.shape, INT8), np.ones(len(peaks))
    pending = np.flatnonzero(peaks > _NEGLIGIBLE)
    for largest in _LARGEST:
        if not len(pending):
            break
        # Only -128 is a byte, so a channel that reaches 128 has a negative step.
        trial = peaks / largest * np.where((largest == 128) & (highest > -lowest), -1, 1)
        likely = pending[_fit(rows[:_PROBE_ROWS, pending], trial[pending])[1]]
        columns = slice(None) if len(likely) == len(peaks) else likely
        rounded, fits = _fit(rows[:, columns], trial[likely])
        # A channel that does not fit is overwritten by a later trial.
        integers[:, columns], steps[likely] = rounded, trial[likely]
        pending = np.setdiff1d(pending, likely[fits], assume_unique=True)
    return None if len(pending) else (integers.reshape(weight.shape), steps)


def _fit(columns: Array, steps: Array) -> tuple[Array, Array]:
    """The nearest integers, and for each column whether it is those."""
    scaled = columns / steps.astype(FLOAT32)
    rounded = np.minimum(np.rint(scaled), 127)
    scaled -= rounded
    return rounded, np.abs(scaled, out=scaled).max(0) <= _TOLERANCE
