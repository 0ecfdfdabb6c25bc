"""The gamma function, and the random numbers whose distributions are made of it."""

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Size, Value
from oarlock.ir.types import FLOAT64, INT64
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import as_float


@operator("lgamma", "gammaln")
def lgamma(x: Value) -> Value:
    return p.log_gamma(as_float(x), order=0)


@operator()
def digamma(x: Value) -> Value:
    return polygamma(x, n=0)


@operator()
def polygamma(x: Value, *, n: int) -> Value:
    if n < 0:
        raise OperandError(f"polygamma: the order cannot be negative, but is {n}")
    return p.log_gamma(as_float(x), order=n + 1)


@operator()
def gammaincc(x: Value, y: Value) -> Value:
    return p.upper_gamma(x, y)


def _uniform(*shape: Size) -> Value:
    return p.random(distribution="uniform", shape=shape, dtype=FLOAT64)


def _draw(distribution: str, *parameters: Value) -> Value:
    return p.variates(_uniform(), *map(p.stop_gradient, parameters), distribution=distribution)


@operator()
def poisson(x: Value) -> Value:
    return p.converted(_draw("poisson", x), x.dtype)


@operator()
def standard_gamma(x: Value) -> Value:
    """Never 0, which a small shape would round to."""
    return p.maximum(p.converted(_draw("standard_gamma", x), x.dtype), float(np.finfo(x.dtype).tiny))


@operator()
def binomial(count: Value, prob: Value) -> Value:
    return p.converted(_draw("binomial", p.broadcast_to(count, prob.shape), prob), INT64)


@operator()
def dirichlet(alpha: Value) -> Value:
    """Through logarithms, since gamma numbers of a small shape may all round to 0."""
    shapes = p.stop_gradient(p.converted(alpha, FLOAT64))
    shrinking = p.divide(p.log1p(p.negate(_uniform(*alpha.shape))), shapes)
    logs = p.add(p.log(_draw("standard_gamma", p.add(shapes, 1))), shrinking)
    return p.maximum(p.converted(p.softmax(logs), alpha.dtype), float(np.finfo(alpha.dtype).tiny))
