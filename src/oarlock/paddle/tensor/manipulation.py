"""Functions that reshape, convert, join, split and reorder tensors."""

from oarlock.paddle.tensor import casting, joining, reshaping
from oarlock.paddle.tensor.casting import *
from oarlock.paddle.tensor.joining import *
from oarlock.paddle.tensor.reshaping import *

__all__ = []
__all__ += casting.__all__
__all__ += joining.__all__
__all__ += reshaping.__all__
