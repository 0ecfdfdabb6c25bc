"""The gradient of each primitive.

A rule takes the gradient `g` of the result, the result `y`, and the primitive's own arguments. There is one for each
operand, or None where no gradient flows. Elementwise rules may leave their answer in the shape of the result.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oarlock import primitives as p
from oarlock.autodiff import factorizations, windows
from oarlock.ir import Shape, Value
from oarlock.ir.graph import Op
from oarlock.ir.sizes import product
from oarlock.ir.types import INT64, is_complex, replace_size
from oarlock.primitives import add, divide, multiply, negate, subtract, where

Rule = Callable[..., Value] | None


def _square(x: Value) -> Value:
    return multiply(x, x)


def _bell(x: Value, width: float) -> Value:
    return p.exp(multiply(_square(x), -width))


def _last_axis_sum(x: Value) -> Value:
    return p.reduce(x, kind="sum", axes=(x.rank - 1,))


def _absolute(g: Value, y: Value, x: Value) -> Value:
    if is_complex(x.dtype):
        return multiply(x, p.converted(divide(g, where(p.equal(y, 0), 1, y)), x.dtype))
    return where(p.less(x, 0), negate(g), where(p.equal(x, 0), 0, g))


def _sinh(g: Value, y: Value, x: Value) -> Value:
    # Of a complex number, the root could have the wrong sign.
    return multiply(g, subtract(p.exp(x), y) if is_complex(x.dtype) else p.sqrt(add(_square(y), 1)))


def _upper_gamma(g: Value, y: Value, a: Value, x: Value) -> Value:
    """As in Paddle, the shape gets no gradient."""
    power = where(p.equal(a, 1), 0, multiply(p.subtract(a, 1), p.log(x)))
    return p.negate(multiply(g, p.exp(p.subtract(p.subtract(power, x), p.log_gamma(a, order=0)))))


def _gelu(g: Value, y: Value, x: Value) -> Value:
    below = multiply(add(p.erf(multiply(x, math.sqrt(0.5))), 1), 0.5)
    return multiply(g, add(below, multiply(multiply(x, _bell(x, 0.5)), 1 / math.sqrt(2 * math.pi))))


def _layer_norm(g: Value, y: Value, x: Value, *, epsilon: float) -> Value:
    last = (x.rank - 1,)
    spread = p.sqrt(add(p.mean(_square(subtract(x, p.mean(x, last))), last), epsilon))
    return divide(subtract(subtract(g, p.mean(g, last)), multiply(y, p.mean(multiply(g, y), last))), spread)


def _standardized_scale(g: Value, y: Value, x: Value, centre: Value, factor: Value, scale: Value) -> Value:
    return multiply(p.sum_to(multiply(g, subtract(x, centre)), centre.shape), factor)


def _standardized_input(g: Value, y: Value, x: Value, centre: Value, factor: Value, scale: Value) -> Value:
    """Its two sums are the gradients of the scale and of a shift, so they are made once."""
    count = product(size for size, kept in zip(x.shape, centre.shape, strict=True) if kept == 1)
    slope = divide(multiply(_standardized_scale(g, y, x, centre, factor, scale), factor), count)
    level = divide(p.sum_to(g, centre.shape), count)
    return multiply(subtract(subtract(g, level), multiply(subtract(x, centre), slope)), multiply(factor, scale))


def _maximum_first(g: Value, y: Value, a: Value, b: Value) -> Value:
    """Against a constant, as in ReLU, the result tells as much as the operand, which then need not be kept."""
    return where(p.less(b, a if b.data is None else y), g, 0)


def _reduce(g: Value, y: Value, x: Value, *, kind: str, axes: tuple[int, ...]) -> Value:
    if kind == "sum":
        return p.broadcast_to(g, x.shape)
    if kind != "product":
        # Elements that tie for the extreme share the gradient.
        ties = p.equal(x, y)
        return where(ties, divide(g, p.reduce(p.converted(ties, x.dtype), kind="sum", axes=axes)), 0)
    # Dividing the product by the element would fail at zeros.
    zero = p.equal(x, 0)
    nonzero = where(zero, 1, x)
    zeros = p.converted(zero, INT64)
    other_zeros = subtract(p.reduce(zeros, kind="sum", axes=axes), zeros)
    return where(p.equal(other_zeros, 0), multiply(g, divide(p.reduce(nonzero, kind=kind, axes=axes), nonzero)), 0)


def _scan(g: Value, y: Value, x: Value, *, kind: str, axis: int) -> Value:
    def suffix_sums(terms: Value) -> Value:
        return p.flipped(p.scan(p.flipped(terms, axis), kind="sum", axis=axis), axis)

    if kind == "sum":
        return suffix_sums(g)
    if kind == "product":
        zero = p.equal(x, 0)
        first_zero = p.bitwise_and(zero, p.equal(p.scan(p.converted(zero, INT64), kind="sum", axis=axis), 1))
        without_it = p.scan(where(first_zero, 1, x), kind=kind, axis=axis)
        return divide(
            where(first_zero, suffix_sums(multiply(g, without_it)), suffix_sums(multiply(g, y))), where(zero, 1, x)
        )
    places = p.along_axis(p.iota(length=x.shape[axis]), axis, x.rank)
    winners = p.scan(where(p.equal(x, y), places, 0), kind="max", axis=axis)
    flat = p.full((x.type.count,), 0, x.dtype)
    return p.scatter(flat, p.positions_along(x.shape, winners, axis), g, axis=0, wrap=False, kind="sum")


def _scatter_base(g: Value, y: Value, x: Value, indices: Value, updates: Value, *, kind: str, **place: Any) -> Value:
    if kind == "sum":
        return g
    if kind == "set":
        return p.scatter(g, indices, p.zeros_like(updates), kind=kind, **place)
    if kind == "product":
        return p.scatter(g, indices, updates, kind=kind, **place)
    return where(p.equal(x, y), divide(g, _scatter_ties(y, x, indices, updates, place)), 0)


def _scatter_updates(g: Value, y: Value, x: Value, indices: Value, updates: Value, *, kind: str, **place: Any) -> Value:
    def picked(value: Value) -> Value:
        return p.gather(value, indices, **place)

    if kind == "sum":
        return picked(g)
    if kind == "set":
        # Of repeated indices, only the last update reaches the result.
        order = p.reshaped(p.iota(length=indices.type.count), indices.shape)
        same = {"axis": 0, "wrap": place["wrap"]}
        writers = p.scatter(p.full((x.shape[place["axis"]],), 0, INT64), indices, order, kind="set", **same)
        kept = p.equal(p.gather(writers, indices, **same), order)
        return where(p.reshaped(kept, replace_size((1,) * x.rank, place["axis"], *indices.shape)), picked(g), 0)
    if kind == "product":
        zero = p.equal(updates, 0)
        nonzero, zeros = where(zero, 1, updates), p.converted(zero, x.dtype)
        others = subtract(picked(p.scatter(p.zeros_like(x), indices, zeros, kind="sum", **place)), zeros)
        rest = divide(picked(multiply(g, p.scatter(x, indices, nonzero, kind=kind, **place))), nonzero)
        return where(p.equal(others, 0), rest, 0)
    return where(p.equal(updates, picked(y)), picked(divide(g, _scatter_ties(y, x, indices, updates, place))), 0)


def _scatter_ties(y: Value, x: Value, indices: Value, updates: Value, place: dict[str, Any]) -> Value:
    winning = p.converted(p.equal(updates, p.gather(y, indices, **place)), x.dtype)
    return p.scatter(p.converted(p.equal(x, y), x.dtype), indices, winning, kind="sum", **place)


def _pad(g: Value, y: Value, x: Value, *, before: Shape, **_: Any) -> Value:
    return p.strided_slice(g, starts=before, steps=(1,) * x.rank, shape=x.shape)


def _matmul_right(g: Value, y: Value, a: Value, b: Value) -> Value:
    if b.rank > 2 and product(b.shape[:-2]) == 1:
        # One product over all rows, instead of one for each batch and a sum.
        a, g = (p.reshaped(value, (product(value.shape[:-1]), value.shape[-1])) for value in (a, g))
        return p.matmul(p.swap_axes(a, -1, -2), g)
    return p.sum_to(p.matmul(p.swap_axes(a, -1, -2), g), b.shape)


def _concat_piece(position: int) -> Rule:
    def rule(g: Value, y: Value, *pieces: Value, axis: int) -> Value:
        start = sum(piece.shape[axis] for piece in pieces[:position])
        return p.narrow(g, axis, start, pieces[position].shape[axis])

    return rule


_RULES: dict[Op, Sequence[Rule]] = {
    p.add: (lambda g, y, a, b: g, lambda g, y, a, b: g),
    p.subtract: (lambda g, y, a, b: g, lambda g, y, a, b: negate(g)),
    p.multiply: (lambda g, y, a, b: multiply(g, b), lambda g, y, a, b: multiply(g, a)),
    p.divide: (lambda g, y, a, b: divide(g, b), lambda g, y, a, b: negate(multiply(divide(g, b), y))),
    p.floor_divide: (lambda g, y, a, b: p.zeros_like(a), lambda g, y, a, b: p.zeros_like(b)),
    p.remainder: (lambda g, y, a, b: g, lambda g, y, a, b: negate(multiply(g, p.floor_divide(a, b)))),
    # A tie goes to the second operand, so ReLU has no slope at 0.
    p.maximum: (_maximum_first, lambda g, y, a, b: where(p.less(b, a), 0, g)),
    p.minimum: (lambda g, y, a, b: where(p.less(a, b), g, 0), lambda g, y, a, b: where(p.less(a, b), 0, g)),
    p.power: (
        lambda g, y, a, b: multiply(multiply(g, b), p.power(a, where(p.equal(b, 0), 1, subtract(b, 1)))),
        lambda g, y, a, b: multiply(multiply(g, y), p.log(where(p.equal(a, 0), 1, a))),
    ),
    p.atan2: (
        lambda g, y, a, b: divide(multiply(g, b), add(_square(a), _square(b))),
        lambda g, y, a, b: divide(multiply(g, negate(a)), add(_square(a), _square(b))),
    ),
    p.negate: (lambda g, y, x: negate(g),),
    p.absolute: (_absolute,),
    p.floor: (lambda g, y, x: p.zeros_like(x),),
    p.rint: (lambda g, y, x: p.zeros_like(x),),
    p.quantize: (lambda g, y, x, **_: p.zeros_like(x),),
    p.sqrt: (lambda g, y, x: divide(multiply(g, 0.5), y),),
    p.exp: (lambda g, y, x: multiply(g, y),),
    p.expm1: (lambda g, y, x: multiply(g, add(y, 1)),),
    p.log: (lambda g, y, x: divide(g, x),),
    p.log1p: (lambda g, y, x: divide(g, add(x, 1)),),
    p.sin: (lambda g, y, x: multiply(g, p.cos(x)),),
    p.cos: (lambda g, y, x: negate(multiply(g, p.sin(x))),),
    p.tan: (lambda g, y, x: multiply(g, add(_square(y), 1)),),
    p.asin: (lambda g, y, x: divide(g, p.sqrt(subtract(1, _square(x)))),),
    p.acos: (lambda g, y, x: negate(divide(g, p.sqrt(subtract(1, _square(x))))),),
    p.sinh: (_sinh,),
    p.asinh: (lambda g, y, x: divide(g, p.sqrt(add(_square(x), 1))),),
    p.tanh: (lambda g, y, x: multiply(g, subtract(1, _square(y))),),
    p.erf: (lambda g, y, x: multiply(g, multiply(_bell(x, 1), 2 / math.sqrt(math.pi))),),
    p.sigmoid: (lambda g, y, x: multiply(g, multiply(y, subtract(1, y))),),
    p.gelu: (_gelu,),
    p.log_gamma: (lambda g, y, x, *, order: multiply(g, p.log_gamma(x, order=order + 1)),),
    p.upper_gamma: (None, _upper_gamma),
    p.next_after: (None, None),
    p.variates: (None, None, None),
    p.stop_gradient: (None,),
    p.straight_through: (None, lambda g, y, value, x: g),
    p.where: (None, lambda g, y, c, a, b: where(c, g, 0), lambda g, y, c, a, b: where(c, 0, g)),
    p.cast: (lambda g, y, x, *, dtype: p.projected(g, x.dtype),),
    p.reshape: (lambda g, y, x, *, shape: g,),
    p.transpose: (lambda g, y, x, *, perm: p.permuted(g, p.inverse_permutation(perm)),),
    p.broadcast: (lambda g, y, x, *, shape: p.sum_to(g, x.shape),),
    p.strided_slice: (lambda g, y, x, *, shape, **place: p.update_slice(p.zeros_like(x), g, **place),),
    p.pad: (_pad,),
    p.gather: (lambda g, y, x, i, **place: p.scatter(p.zeros_like(x), i, g, kind="sum", **place), None),
    p.update_slice: (
        lambda g, y, x, update, **place: p.update_slice(g, p.zeros_like(update), **place),
        lambda g, y, x, update, **place: p.strided_slice(g, shape=update.shape, **place),
    ),
    p.scatter: (_scatter_base, None, _scatter_updates),
    p.reduce: (_reduce,),
    p.scan: (_scan,),
    p.softmax: (lambda g, y, x, **_: multiply(y, subtract(g, _last_axis_sum(multiply(g, y)))),),
    p.layer_norm: (_layer_norm,),
    p.matmul: (lambda g, y, a, b: p.sum_to(p.matmul(g, p.swap_axes(b, -1, -2)), a.shape), _matmul_right),
    p.conv: (windows.conv_input, windows.conv_weight),
    p.pool: (windows.pool_input,),
    p.filter_gradient: (windows.filter_gradient_input, windows.filter_gradient_gradient),
    p.pool_gradient: (windows.pool_gradient_gradient, None, None),
    p.standardize: (_standardized_input, None, None, _standardized_scale),
    p.real: (lambda g, y, z: p.from_parts(g, 0),),
    p.imaginary: (lambda g, y, z: p.from_parts(0, g),),
    p.from_parts: (lambda g, y, a, b: p.real(g), lambda g, y, a, b: p.imaginary(g)),
    p.fourier: (lambda g, y, z, **how: p.fourier(g, **how),),
}


# Of the result and then the operands, what a primitive's rules may read. Those of any other may read all.
_READ: dict[Op, range] = {
    **dict.fromkeys((*p.VIEWS, p.add, p.subtract, p.negate, p.cast, p.concat, p.pad, p.update_slice), range(0)),
    **dict.fromkeys((p.stop_gradient, p.straight_through), range(0)),
    **dict.fromkeys((p.multiply, p.maximum, p.minimum, p.gelu, p.matmul, p.conv, p.standardize), range(1, 5)),
    **dict.fromkeys((p.exp, p.sigmoid, p.softmax), range(1)),
    p.where: range(1, 2),
}


def read_by_rules(op: Op, attrs: Mapping[str, Any]) -> range | None:
    """For operands that are not constant. None stands for all."""
    return range(0) if op is p.reduce and attrs["kind"] == "sum" else _READ.get(op)


def passes_gradient(op: Op, position: int) -> bool:
    """An op that has no rule counts, so that a gradient that reaches it raises."""
    return op not in _RULES or _RULES[op][position] is not None


def _conjugated(rule: Callable[..., Value]) -> Rule:
    return lambda g, *rest, **attrs: p.conjugate(rule(p.conjugate(g), *rest, **attrs))


def rule_for(op: Op, position: int, on_complex: bool = False) -> Rule:
    """Raises KeyError for a primitive that has no gradient.

    From complex numbers to complex numbers, the gradient takes the conjugate of the derivative.
    """
    if op in factorizations.RULES:
        return factorizations.RULES[op][position]
    rule = _concat_piece(position) if op is p.concat else _RULES[op][position]
    return _conjugated(rule) if rule and on_complex else rule
