"""The primitive whose result has a size that depends on data."""

import numpy as np

from oarlock.ir import TensorType
from oarlock.ir.sizes import fresh_size
from oarlock.ir.types import INT64
from oarlock.primitives.primitive import Primitive

# The positions of the elements that are not zero, in the flattened operand.
nonzero = Primitive(
    "nonzero", lambda x: TensorType(INT64, (fresh_size(),)), lambda x: np.flatnonzero(x).astype(np.int64, copy=False)
)
