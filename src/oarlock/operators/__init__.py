"""Paddle's operators, each a plain function over primitives. Paddle's quirks live here and nowhere below."""

# Importing a family enters its operators in the table.
from oarlock.operators import (  # noqa: F401
    activations,
    arithmetic,
    convolution,
    creation,
    indexing,
    linalg,
    normalization,
    padding,
    pooling,
    reductions,
    resizing,
    shaping,
)
from oarlock.operators.operator import OPERATORS, Operator

__all__ = ["OPERATORS", "Operator"]
