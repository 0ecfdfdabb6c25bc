"""Functions that reshape, convert, join, split and reorder tensors."""

from oarlock.paddle.tensor import casting, joining, reordering, reshaping
from oarlock.paddle.tensor.casting import *  # noqa: F403
from oarlock.paddle.tensor.joining import *  # noqa: F403
from oarlock.paddle.tensor.reordering import *  # noqa: F403
from oarlock.paddle.tensor.reshaping import *  # noqa: F403

__all__: list[str] = []
__all__ += casting.__all__
__all__ += joining.__all__
__all__ += reordering.__all__
__all__ += reshaping.__all__
