"""Numbers the names of layers and parameters, by which an optimizer's checkpoint knows them."""

from oarlock.paddle.base.unique_name import generate, guard

__all__ = ["generate", "guard"]
