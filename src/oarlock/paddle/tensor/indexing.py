"""Functions that read or replace the elements at given positions, and the subscripts that do the same."""

from oarlock.paddle.tensor import gathering, scattering, subscripts  # noqa: F401
from oarlock.paddle.tensor.gathering import *  # noqa: F403
from oarlock.paddle.tensor.scattering import *  # noqa: F403

__all__: list[str] = []
__all__ += gathering.__all__
__all__ += scattering.__all__
