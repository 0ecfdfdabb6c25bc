"""Random numbers, from one generator for the whole process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from oarlock.ir import Array, DType, TensorType
from oarlock.ir.types import FLOAT32, FLOAT64
from oarlock.primitives.primitive import Primitive

GENERATOR = np.random.Generator(np.random.PCG64())

_Request = tuple[str, tuple[int, ...], DType]


def seed_generator(seed: int) -> None:
    GENERATOR.bit_generator.state = np.random.PCG64(seed).state


class _Tape:
    """What one run has drawn. The generator cannot be set back instead, as other threads draw from it too."""

    def __init__(self) -> None:
        self.draws: list[tuple[_Request, Array]] = []
        self.position = 0

    def draw(self, request: _Request) -> Array:
        if self.position == len(self.draws) or self.draws[self.position][0] != request:
            self.draws[self.position :] = [(request, _draw(*request))]
        self.position += 1
        return self.draws[self.position - 1][1].copy()


_tape: ContextVar[_Tape | None] = ContextVar("tape", default=None)


@contextmanager
def repeatable_draws() -> Iterator[Callable[[], None]]:
    """Gives a function after which this thread draws the block's numbers again."""
    tape = _tape.get() or _Tape()
    start, token = tape.position, _tape.set(tape)
    try:
        yield lambda: setattr(tape, "position", start)
    finally:
        _tape.reset(token)


def _draw(distribution: str, shape: tuple[int, ...], dtype: DType) -> Array:
    draw = GENERATOR.random if distribution == "uniform" else GENERATOR.standard_normal
    return np.asarray(draw(shape, FLOAT64 if dtype == FLOAT64 else FLOAT32), dtype)


def _random(*, distribution: str, shape: tuple[int, ...], dtype: DType) -> Array:
    tape = _tape.get()
    return tape.draw((distribution, shape, dtype)) if tape else _draw(distribution, shape, dtype)


# "uniform" is from 0 up to 1, which is left out; "normal" has mean 0 and variance 1.
random = Primitive("random", lambda *, distribution, shape, dtype: TensorType(dtype, shape), _random, pure=False)
