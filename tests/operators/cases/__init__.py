from tests.operators.case import CASES
from tests.operators.cases import arithmetic, images, layers, legacy, legacy_shapes, shapes  # noqa: F401

__all__ = ["CASES"]
