"""Functions that reshape, convert, join, split and reorder tensors."""

from oarlock.paddle.tensor import storage  # noqa: F401
from oarlock.paddle.tensor.array import tensor_array_to_tensor  # noqa: F401
from oarlock.paddle.tensor.assembling import fill_diagonal_tensor  # noqa: F401
from oarlock.paddle.tensor.casting import *  # noqa: F403
from oarlock.paddle.tensor.joining import *  # noqa: F403
from oarlock.paddle.tensor.reordering import *  # noqa: F403
from oarlock.paddle.tensor.reshaping import *  # noqa: F403
