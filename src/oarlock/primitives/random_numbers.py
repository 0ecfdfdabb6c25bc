"""Random numbers, from one generator for the whole process."""

import numpy as np

from oarlock.ir import Array, DType, TensorType
from oarlock.ir.types import FLOAT32, FLOAT64
from oarlock.primitives.primitive import Primitive

GENERATOR = np.random.Generator(np.random.PCG64())


def seed_generator(seed: int) -> None:
    GENERATOR.bit_generator.state = np.random.PCG64(seed).state


def _random(*, distribution: str, shape: tuple[int, ...], dtype: DType) -> Array:
    draw = GENERATOR.random if distribution == "uniform" else GENERATOR.standard_normal
    return np.asarray(draw(shape, FLOAT64 if dtype == FLOAT64 else FLOAT32), dtype)


# "uniform" is from 0 up to 1, which is left out; "normal" has mean 0 and variance 1.
random = Primitive("random", lambda *, distribution, shape, dtype: TensorType(dtype, shape), _random, pure=False)
