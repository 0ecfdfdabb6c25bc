"""Which weights half precision can hold."""

import numpy as np

from oarlock.ir import Array

# Below this, most of a layer's weights would be subnormal and lose digits.
_LEAST_PEAK, _LARGEST = 2.0**-10, float(np.finfo(np.float16).max)


def fits_half(weights: Array) -> bool:
    return bool(_LEAST_PEAK <= max(weights.max(initial=0), -weights.min(initial=0)) <= _LARGEST)
