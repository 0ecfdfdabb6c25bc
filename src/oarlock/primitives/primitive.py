"""What a primitive is: a type rule and a NumPy kernel under one name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Array, DType, TensorType, Value
from oarlock.ir.builder import active_builder

PRIMITIVES: dict[str, Primitive] = {}


@dataclass(eq=False, repr=False)
class Primitive:
    """An op of lowered graphs. Calling it hands it to the active builder.

    Attributes are hashable and may hold symbolic sizes; the kernel sees those as integers.
    """

    name: str
    type_rule: Callable[..., TensorType]
    kernel: Callable[..., Any]
    # The same computation from other primitives, for back ends that do not take this one whole.
    decomposition: Callable[..., Value] | None = None
    # A kernel that works on object arrays of symbolic sizes, where shape arithmetic can pass through.
    size_kernel: Callable[..., Any] | None = None
    # False where two calls on the same operands may differ, so that they must be neither folded nor shared.
    pure: bool = True

    def __post_init__(self) -> None:
        PRIMITIVES[self.name] = self

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _by_name, (self.name,)

    def __call__(self, *inputs: Value, **attrs: Any) -> Value:
        return active_builder().apply(self, inputs, attrs)

    def infer(self, *types: TensorType, **attrs: Any) -> TensorType:
        return self.type_rule(*types, **attrs)

    def compute(self, *arrays: Array, **attrs: Any) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.kernel(*arrays, **attrs))


def _by_name(name: str) -> Primitive:
    return PRIMITIVES[name]


def common_dtype(name: str, *types: TensorType) -> DType:
    if any(other.dtype != types[0].dtype for other in types):
        raise OperandError(f"{name}: operands must share one dtype, but are {', '.join(map(str, types))}")
    return types[0].dtype
