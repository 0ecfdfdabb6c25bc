"""The gamma function, and the random numbers whose distributions are made of it."""

import math

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import RECORDER, apply, apply_all
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.promotion import floating
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import in_place_forms, require_tensor, stretched


@method
def lgamma(x: Tensor, name: str | None = None) -> Tensor:
    return apply("lgamma", floating(x))


@method
def gammaln(x: Tensor, name: str | None = None) -> Tensor:
    return apply("gammaln", floating(x))


@method
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    if p < 1:
        raise OperandError(f"multigammaln: p must be at least 1, not {p}")
    terms = [lgamma(x - step / 2) for step in range(p)]
    return apply("add_n", terms) + p * (p - 1) / 4 * math.log(math.pi)


@method
def digamma(x: Tensor, name: str | None = None) -> Tensor:
    return apply("digamma", floating(x))


@method
def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    require_tensor(x, "polygamma")
    if not isinstance(n, int):
        raise ArgumentTypeError(f"polygamma: the order must be an integer, not {n!r}")
    return apply("polygamma", floating(x), n=n) if n else digamma(x)


@method
def gammaincc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """In a program, a negative argument gives NaN."""
    if RECORDER.get() is None and ((x._array < 0).any() or (y._array < 0).any()):
        raise OperandError("gammaincc: neither argument can be negative")
    return apply("gammaincc", *stretched(x, y))


@method
def gammainc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return 1 - gammaincc(x, y)


def poisson(x: Tensor, name: str | None = None) -> Tensor:
    return apply("poisson", x)


def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    return apply("standard_gamma", x)


def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    return apply("binomial", *apply_all("broadcast_tensors", [converted(count, prob._dtype), prob]))


lgamma_, gammaln_, multigammaln_ = in_place_forms(lgamma, gammaln, multigammaln)
digamma_, polygamma_, gammainc_, gammaincc_ = in_place_forms(digamma, polygamma, gammainc, gammaincc)

export_definitions(globals())
