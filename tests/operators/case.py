"""A case is a small model with several outputs, and the inputs to try it on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

FORMATS = ("pir", "legacy")


@dataclass
class Case:
    build: Callable
    inputs: dict[str, list[np.ndarray]]
    formats: tuple[str, ...]

    def declared_shape(self, name):
        """A size that differs between the runs is dynamic."""
        shapes = [array.shape for array in self.inputs[name]]
        return [sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*shapes, strict=True)]

    def feeds_list(self):
        return [dict(zip(self.inputs, arrays, strict=True)) for arrays in zip(*self.inputs.values(), strict=True)]


CASES: dict[str, Case] = {}


def case(only=None, **inputs):
    """The function takes a `Toolkit` and the inputs, and returns the outputs."""

    def enter(build):
        assert build.__name__ not in CASES
        CASES[build.__name__] = Case(build, inputs, (only,) if only else FORMATS)
        return build

    return enter


def floats(*shapes, low=-4, high=4, seed=0, dtype=np.float32):
    rng = np.random.default_rng(seed)
    return [np.asarray(rng.uniform(low, high, shape), dtype) for shape in shapes]


def integers(*shapes, low=-9, high=10, seed=0, dtype=np.int64):
    rng = np.random.default_rng(seed)
    return [np.asarray(rng.integers(low, high, shape), dtype) for shape in shapes]
