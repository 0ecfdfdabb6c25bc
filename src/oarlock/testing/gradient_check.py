"""Holds an operator's gradient to differences of its results, or to a gradient that the test states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oarlock.ir import Array, DType
from oarlock.ir.types import FLOAT64, is_complex, is_inexact, real_dtype
from oarlock.paddle.core.dtypes import as_dtype
from oarlock.paddle.core.tensor import Tensor
from oarlock.testing.comparisons import as_pairs, assert_same, widest
from oarlock.testing.legacy_call import LegacyCall
from oarlock.testing.running import compile_call, with_same_draws

# A loss is the sum of the results times these weights. A result that it does not use has None.
# A complex number counts as its two parts, in the results, the weights, the inputs and their gradients.
Seeds = Sequence[Array | None]
Index = tuple[int, ...]

_EPSILON = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}
# The share of a gradient's largest element by which any element may be off, since terms of that size cancel in it.
_SLACK = {"float64": 1e-8, "float32": 5e-5, "float16": 2e-3, "bfloat16": 1.6e-2}
_FLOAT64_STEP, _FLOAT64_LIMIT = 1e-5, 1e-7
_FLOAT64_RESOLUTION = _EPSILON["float64"] / _FLOAT64_STEP / 2
# A step that crosses a kink or a sharp bend says little, so a mismatch is measured again with these shares of it.
_FINER_STEPS = (2.0**-5, 2.0**-10)


def uneven_weights(like: Array | Tensor, random: np.random.Generator) -> Array:
    """Under even weights, softmax has no gradient, and every permutation has the same one."""

    def draw() -> Array:
        return np.asarray(random.uniform(0.5, 1.5, like.shape) * random.choice([-1, 1], like.shape))

    return np.asarray(draw() + 1j * draw()) if is_complex(as_dtype(like.dtype)) else draw()


@dataclass(frozen=True)
class Tolerance:
    """Nothing in it is absolute, so a small gradient is held as tightly as a large one."""

    relative: float
    slack: float

    @staticmethod
    def of(dtypes: Sequence[DType], max_relative_error: float) -> "Tolerance":
        """The coarsest of the dtypes decides."""
        coarsest = max((real_dtype(dtype).name for dtype in dtypes if is_inexact(dtype)), key=_EPSILON.__getitem__)
        relative = _FLOAT64_LIMIT if coarsest == "float64" else max(max_relative_error, _EPSILON[coarsest])
        return Tolerance(relative, _SLACK[coarsest])

    def around(self, expected: Array, size: float) -> Array:
        """`size` is that of the gradient's largest element."""
        return np.asarray(self.relative * np.abs(expected) + self.slack * size)


class Slopes(NamedTuple):
    """Of each loss, or of one, at some elements of an input."""

    central: Array
    left: Array
    right: Array
    # How far the rounding of the results may have moved them.
    noise: Array


class Differences:
    """The slopes of several losses, from the same runs. Those are in float64, whose rounding hides no gradient."""

    def __init__(self, call: LegacyCall, arrays: Mapping[str, Array], losses: Sequence[Seeds]) -> None:
        self._arrays = {name: widest(x) if is_inexact(x.dtype) else x for name, x in arrays.items()}
        self._run = with_same_draws(compile_call(call, self._arrays, "reference"))
        self._used = [position for position, seed in enumerate(losses[0]) if seed is not None]
        self._weights = np.stack([_joined([seed for seed in seeds if seed is not None]) for seeds in losses])
        results = self._run(self._arrays)
        self._start = self._joined_results(results)
        # An operator such as cast narrows its result, whatever it is given.
        self._epsilon = max(_EPSILON.get(real_dtype(results[position].dtype).name, 0) for position in self._used)

    @property
    def result_size(self) -> float:
        return largest(self._start)

    def step_for(self, dtype: DType, asked: float) -> float:
        return max(_FLOAT64_STEP if dtype == FLOAT64 else asked, self._epsilon**0.5)

    def slopes(self, name: str, indices: Sequence[Index], step: float) -> list[Slopes]:
        """One for each loss."""
        found = np.zeros((len(self._weights), len(Slopes._fields), len(indices)))
        for column, index in enumerate(indices):
            (left, left_noise), (right, right_noise) = (self._one_sided(name, index, move) for move in (-step, step))
            found[..., column] = np.transpose([(left + right) / 2, left, right, left_noise + right_noise])
        return [Slopes(*fields) for fields in found]

    def holds_closer_up(self, name: str, index: Index, step: float, loss: int, slope: float, allowed: float) -> bool:
        """At a kink, such as a tie for the maximum, any slope between those of its two sides is right."""
        if self._epsilon > _EPSILON["float64"] or not np.isfinite(slope):
            return False
        coarse, fine = (self.slopes(name, [index], step * share)[loss] for share in _FINER_STEPS)
        if min(abs(slope - coarse.central[0]), abs(slope - fine.central[0])) <= allowed:
            return True
        low, high = sorted((fine.left[0], fine.right[0]))
        # The two sides of a smooth function meet as the step shrinks.
        is_kink = high - low > abs(coarse.right[0] - coarse.left[0]) / 2
        return bool(is_kink and low - allowed <= slope <= high + allowed)

    def _one_sided(self, name: str, index: Index, move: float) -> tuple[Array, Array]:
        array = as_pairs(self._arrays[name])
        middle = float(array[index])
        if np.isfinite(middle) and middle + move == middle:
            move *= abs(middle)
        array[index] = middle + move
        moved = self._joined_results(self._run(self._arrays))
        array[index] = middle
        if np.isfinite(middle):
            move = (middle + move) - middle or move
        # Results that stay, infinite ones among them, add neither to the sum nor to its rounding.
        changed = np.flatnonzero((moved != self._start) & ~(np.isnan(moved) & np.isnan(self._start)))
        weights, moved = self._weights[:, changed], moved[changed]
        noise = self._epsilon * (np.abs(weights) @ np.abs(moved)) / abs(move)
        return weights @ (moved - self._start[changed]) / move, np.where(np.isfinite(noise), noise, 0)

    def _joined_results(self, results: Sequence[Array]) -> Array:
        return _joined([results[position] for position in self._used])


@dataclass
class InputCheck:
    """The gradient of one input. `found` has, for each place, its gradient under each loss; the first is uneven."""

    name: str
    array: Array
    op_type: str
    found: Mapping[str, Sequence[Array]]
    tolerance: Tolerance

    def __post_init__(self) -> None:
        for place, gradients in self.found.items():
            for gradient in gradients:
                assert_same(self._what(place), "shape", list(gradient.shape), list(self.array.shape))

    def against_differences(self, differences: Differences, step: float, seed_sizes: Sequence[float]) -> None:
        """`seed_sizes` has the size of each loss's weights."""
        indices = list(np.ndindex(self.array.shape))
        slopes = differences.slopes(self.name, indices, step)
        for loss, (measured, size) in enumerate(zip(slopes, seed_sizes, strict=True)):
            allowed = self._allowed(differences, loss, measured, size)
            self._compare_slopes(differences, step, loss, indices, measured.central, allowed)

    def against_stated(self, stated: Array, scale: float, seed_size: float) -> None:
        """`scale` times `stated` is the gradient of the second loss."""
        assert_same(f"user_defined_grads for {self.name}", "shape", list(stated.shape), list(self.array.shape))
        # A gradient that is stated in float16 may have lost its digits to underflow.
        underflow = np.finfo(stated.dtype).smallest_subnormal if stated.dtype.kind == "f" else 0
        expected = stated.astype(FLOAT64)
        allowed = self.tolerance.around(expected, self._size(1, seed_size) / scale) + float(underflow)
        for place, (_, gradient) in self.found.items():
            actual = gradient.astype(FLOAT64) / scale
            if len(wrong := np.argwhere(~np.isclose(actual, expected, 0, allowed))):
                index = tuple(wrong[0].tolist())
                raise self._mismatch(place, index, actual[index], expected[index], allowed[index])

    def where_differences_confirm(
        self, differences: Differences, step: float, stated: Array, seed_size: float, indices: Sequence[Index]
    ) -> None:
        """A stated gradient may be blind, as that of a mean is, or no derivative at all, as a straight-through one is.

        So the uneven loss is checked too, if the differences confirm most of what is stated, and only where they do.
        """
        uneven, even = differences.slopes(self.name, indices, step)
        errors = np.abs(even.central - [stated[index] for index in indices])
        confirmed = errors <= self._allowed(differences, 1, even, seed_size)
        if 2 * np.count_nonzero(confirmed) > len(indices) and largest(uneven.central):
            kept = [index for index, is_kept in zip(indices, confirmed, strict=True) if is_kept]
            allowed = self._allowed(differences, 0, uneven, 1)
            self._compare_slopes(differences, step, 0, kept, uneven.central[confirmed], allowed[confirmed])

    def _size(self, loss: int, seed_size: float) -> float:
        """From the gradients under test, since a step across a jump makes a difference as large as it likes."""
        return min(max(largest(found[loss]), largest(found[0]) * seed_size) for found in self.found.values())

    def _allowed(self, differences: Differences, loss: int, slopes: Slopes, seed_size: float) -> Array:
        # All that is left of a gradient that vanishes everywhere, as a saturated one does, is the results' rounding.
        # A slope below `_FLOAT64_RESOLUTION` moves no result at all.
        epsilon = np.clip(_EPSILON[self.array.dtype.name], _FLOAT64_RESOLUTION, _EPSILON["float32"])
        rounding = epsilon * min(differences.result_size, 1)
        measured = np.where(np.isfinite(slopes.central), slopes.central, 0)
        allowed = self.tolerance.around(measured, self._size(loss, seed_size))
        return np.asarray(allowed + slopes.noise + 4 * rounding * seed_size)

    def _compare_slopes(
        self, differences: Differences, step: float, loss: int, indices: Sequence[Index], slopes: Array, allowed: Array
    ) -> None:
        for place, gradients in self.found.items():
            actual = gradients[loss].astype(FLOAT64)
            for index, slope, most in zip(indices, slopes, allowed, strict=True):
                if abs(actual[index] - slope) <= most:
                    continue
                # Here `most` may stem from a slope that a jump has blown up, or that a pole has spoilt.
                relative = self.tolerance.relative * (abs(actual[index]) - (abs(slope) if np.isfinite(slope) else 0))
                if not differences.holds_closer_up(self.name, index, step, loss, actual[index], most + relative):
                    raise self._mismatch(place, index, actual[index], slope, most)

    def _what(self, place: str) -> str:
        return f"the gradient of {self.name} of {self.op_type} on {place}"

    def _mismatch(self, place: str, index: Index, actual: float, expected: float, allowed: float) -> AssertionError:
        error = abs(actual - expected) / abs(expected) if expected else np.inf
        return AssertionError(
            f"{self._what(place)} has a relative error of {error:.3g}: at {list(index)} it is {actual:.9g}, "
            f"but {expected:.9g} is expected, to within {allowed:.3g}"
        )


def largest(array: Array) -> float:
    """Among the finite magnitudes."""
    sizes = np.abs(widest(array))
    return float(np.max(sizes, where=np.isfinite(sizes), initial=0))


def _joined(arrays: Sequence[Array]) -> Array:
    return np.concatenate([as_pairs(widest(array)).ravel() for array in arrays])
