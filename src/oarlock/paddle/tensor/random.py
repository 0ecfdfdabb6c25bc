"""Random numbers. They follow Paddle's distributions, but not its sequence for a seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import INT64, complex_dtype
from oarlock.paddle.core.conversion import converted, to_tensor
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype, float_or
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import overwrite
from oarlock.paddle.core.places import as_place
from oarlock.paddle.core.promotion import promoted
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import Operand, ShapeLike, created, into, listed, sizes_of, takes_sizes
from oarlock.paddle.tensor.creation import full_like
from oarlock.primitives.random_numbers import GENERATOR, seed_generator


def seed(seed: int) -> None:
    seed_generator(int(seed) % 2**64)


def get_rng_state(device: str | None = None) -> list[Any]:
    as_place(device)
    return [GENERATOR.bit_generator.state]


def set_rng_state(state_list: Sequence[Any], device: str | None = None) -> None:
    as_place(device)
    if len(state_list) != 1:
        raise OperandError(f"set_rng_state: the CPU has one generator, but there are {len(state_list)} states")
    GENERATOR.bit_generator.state = state_list[0]


def uniform(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    min: Operand = 0,
    max: Operand = 1.0,
    seed: int = 0,
    name: str | None = None,
    **options: Any,
) -> Tensor:
    return created(apply("uniform", listed(shape), min, max, dtype=float_or(dtype), seed=seed), **options)


def gaussian(
    shape: ShapeLike,
    mean: complex = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    **options: Any,
) -> Tensor:
    if isinstance(mean, complex):
        return created(gaussian(shape, 0.0, std, seed, dtype or complex_dtype(float_or(None))) + mean, **options)
    numbers = apply("gaussian", listed(shape), mean=float(mean), std=float(std), seed=seed, dtype=float_or(dtype))
    return created(numbers, **options)


@takes_sizes
def rand(shape: ShapeLike, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    return uniform(shape, dtype, 0.0, 1.0, **options)


def standard_normal(
    shape: ShapeLike, dtype: DTypeLike | None = None, name: str | None = None, **options: Any
) -> Tensor:
    return gaussian(shape, dtype=dtype, **options)


randn = takes_sizes(standard_normal)


def normal(
    mean: Operand = 0.0,
    std: Operand = 1.0,
    shape: ShapeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """If the mean or the deviation is a tensor, it gives the shape."""
    if isinstance(mean, Tensor) or isinstance(std, Tensor):
        centre, spread = promoted(mean, std)
        return into(out, randn_like(centre + spread) * spread + centre)
    if shape is None:
        raise ArgumentTypeError("normal: needs a shape, unless the mean or the deviation is a tensor")
    return gaussian(shape, mean, std, out=out)


def rand_like(input: Tensor, name: str | None = None, *, dtype: DTypeLike | None = None, **options: Any) -> Tensor:
    return rand(sizes_of(input), dtype or input.dtype, **options)


def randn_like(x: Tensor, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    return gaussian(sizes_of(x), dtype=dtype or x.dtype, **options)


def randint(
    low: int = 0,
    high: int | None = None,
    shape: ShapeLike = (1,),
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    low, high = (0, low) if high is None else (low, high)
    return apply("randint", listed(shape), low=int(low), high=int(high), dtype=as_dtype(dtype or INT64))


def randint_like(
    x: Tensor, low: int = 0, high: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    return converted(randint(low, high, sizes_of(x)), as_dtype(dtype or x.dtype))


def randperm(n: int, dtype: DTypeLike = "int64", name: str | None = None, **options: Any) -> Tensor:
    return created(apply("randperm", n=int(n), dtype=as_dtype(dtype)), **options)


@method
def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    chances = x if p is None else full_like(x, p)
    if chances._data is not None and not ((chances._data >= 0) & (chances._data <= 1)).all():
        raise OperandError("bernoulli: probabilities must lie between 0 and 1")
    return apply("bernoulli", chances)


@method
def multinomial(
    x: Tensor, num_samples: int = 1, replacement: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    if x._data is not None and x.ndim:
        needed = 1 if replacement else int(num_samples)
        if not (x._data >= 0).all() or (np.count_nonzero(x._data, axis=-1) < needed).any():
            raise OperandError(f"multinomial: no weight may be negative, and each row needs {needed} above zero")
    return into(out, apply("multinomial", x, num_samples, replacement=replacement))


@method
def uniform_(x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None) -> Tensor:
    return overwrite(x, uniform(sizes_of(x), x.dtype, min, max, seed))


@method
def normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    return overwrite(x, gaussian(sizes_of(x), mean, std, dtype=x.dtype))


@method
def bernoulli_(x: Tensor, p: Operand = 0.5, name: str | None = None) -> Tensor:
    return overwrite(x, converted(rand(sizes_of(x), "float32") < p, x._dtype))


@method
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    if lam <= 0:
        raise OperandError(f"exponential_: the rate must be above 0, not {lam}")
    return overwrite(x, apply("log1p", -rand_like(x)) / -lam)


@method
def random_(x: Tensor, start: int = 0, to: int | None = None) -> Tensor:
    """Whole numbers. One bound is the upper, and without any they go as far as the dtype counts exactly."""
    if to is None:
        most = 2 ** (np.finfo(x._dtype).nmant + 1) if x._dtype.kind == "f" else np.iinfo(x._dtype).max
        start, to = 0, start or int(most)
    return overwrite(x, converted(randint(start, to, sizes_of(x)), x._dtype))


def log_normal(mean: Any = 1.0, std: Any = 2.0, shape: Any = None, name: str | None = None) -> Tensor:
    return apply("exp", normal(mean, std, shape))


@method
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Any:
    return normal_(x, mean, std).exp_()


@method
def cauchy_(x: Tensor, loc: float = 0, scale: float = 1, name: str | None = None) -> Tensor:
    return overwrite(x, ((rand_like(x) - 0.5) * np.pi).tan() * scale + loc)


@method
def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """As in Paddle, the numbers are not rounded to counts."""
    return overwrite(x, (-rand_like(x)).log1p() / (-to_tensor(probs, x.dtype)).log1p())


export_definitions(globals())
