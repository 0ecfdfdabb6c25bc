"""A primitive as a function of arrays, with as little Python around NumPy's own as can be."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

from oarlock import primitives as p
from oarlock.ir import Shape, Symbol
from oarlock.ir.sizes import Expr, evaluate
from oarlock.ir.types import static_shape


def kernel_for(op: p.Primitive, attrs: Mapping[str, Any]) -> Callable[..., Any]:
    if op is p.reshape or op is p.transpose:
        # NumPy's own methods, without a Python frame around them: these are the commonest steps of all.
        return operator.methodcaller(op.name, *attrs.values())
    if op is p.strided_slice and (key := _subscript(**attrs)):
        return operator.itemgetter(key)
    return functools.partial(op.kernel, **attrs) if attrs else op.kernel


def at_sizes(attrs: Mapping[str, Any], sizes: Mapping[Symbol, int]) -> dict[str, Any]:
    return {name: _evaluated(attribute, sizes) for name, attribute in attrs.items()}


def _evaluated(attribute: Any, sizes: Mapping[Symbol, int]) -> Any:
    if type(attribute) is tuple:
        return tuple([item if type(item) is int else _evaluated(item, sizes) for item in attribute])
    return evaluate(attribute, sizes) if type(attribute) is Expr else attribute


def _subscript(starts: Shape, steps: tuple[int, ...], shape: Shape) -> tuple[slice, ...]:
    """Empty unless the slice goes forward over fixed sizes."""
    if static_shape((*starts, *shape)) is None or min(steps, default=0) < 1:
        return ()
    return tuple(slice(at, at + step * size, step) for at, step, size in zip(starts, steps, shape, strict=True))
