"""Functions that read or replace the elements at given positions, and the subscripts that do the same."""

from oarlock.paddle.tensor import gathering, subscripts
from oarlock.paddle.tensor.gathering import *

__all__ = []
__all__ += gathering.__all__
