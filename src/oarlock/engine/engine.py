"""A model that is ready to run."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from numpy.typing import ArrayLike

from oarlock.backends.interface import Call, Step
from oarlock.engine.explanation import Explanation
from oarlock.engine.feeds import bind_sizes, check_feeds
from oarlock.engine.plan import Plan
from oarlock.engine.size_advice import describe_broken_guard
from oarlock.errors import InputError, OperandError, OutOfRangeError
from oarlock.ir import Array, DType, Symbol, TensorType
from oarlock.ir.sizes import evaluate
from oarlock.ir.types import format_shape, is_integer

_MOST_VARIANTS = 8
_MOST_REMEMBERED_SHAPES = 256

_Shapes = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class TensorSpec:
    """An input or an output. An unknown size is a string: a name like `"x.dim0"`, or a formula over such names."""

    name: str
    dtype: DType
    shape: tuple[int | str, ...]

    def __str__(self) -> str:
        return f"{self.name!r}: {self.dtype}{format_shape(self.shape)}"


@dataclass(frozen=True)
class StepTiming:
    step: Step
    seconds: float
    shape: tuple[int, ...]
    flops: int


class Engine:
    """Made by `oarlock.load`. Any number of threads may use one at once."""

    def __init__(self, plan: Plan, compile_variant: Callable[[Mapping[Symbol, int]], Plan], threads: int) -> None:
        self._plan = plan
        self._compile_variant = compile_variant
        self._threads = threads
        # Each with the sizes that it takes to be zero.
        self._variants: deque[tuple[set[Symbol], Plan]] = deque(maxlen=_MOST_VARIANTS)
        self._compiling = threading.Lock()
        self._checked: dict[_Shapes, tuple[Plan, dict[Symbol, int]]] = {}

    def __repr__(self) -> str:
        return f"<Engine ({', '.join(map(str, self.inputs))}) -> ({', '.join(map(str, self.outputs))})>"

    @property
    def inputs(self) -> list[TensorSpec]:
        return _specs(self._plan.inputs)

    @property
    def outputs(self) -> list[TensorSpec]:
        return _specs(self._plan.outputs)

    @property
    def threads(self) -> int:
        return self._threads

    def explain(self) -> Explanation:
        return Explanation(self._plan.steps)

    def run(self, feeds: Mapping[str, ArrayLike]) -> dict[str, Array]:
        """Runs the model on arrays given by name. The outputs come in the model's order, and are the caller's.

        Raises:
            InputError: A name, dtype, rank, size or index is not one that the model takes.
        """
        arrays, plan, sizes = self._admit(feeds)
        try:
            return dict(zip(plan.outputs, plan.run(arrays, Call(sizes, self._threads)), strict=True))
        except OutOfRangeError as error:
            suspects = [repr(name) for name, type in plan.inputs.items() if is_integer(type.dtype)]
            blame = f"input {' or '.join(suspects)} does not fit the model: " if suspects else ""
            raise OutOfRangeError(f"{blame}{error}") from None

    def _time_steps(self, feeds: Mapping[str, ArrayLike]) -> list[StepTiming]:
        arrays, plan, sizes = self._admit(feeds)
        seconds: list[float] = []
        plan.run(arrays, Call(sizes, self._threads, seconds))
        return [
            StepTiming(step, taken, tuple(evaluate(s, sizes) for s in step.result.shape), evaluate(step.flops, sizes))
            for step, taken in zip(plan.steps, seconds, strict=True)
        ]

    def _admit(self, feeds: Mapping[str, ArrayLike]) -> tuple[list[Array], Plan, dict[Symbol, int]]:
        arrays = check_feeds(self._plan.inputs, feeds)
        shapes = tuple(array.shape for array in arrays)
        checked = self._checked.get(shapes)
        if checked is None:
            sizes = bind_sizes(self._plan.inputs, shapes)
            checked = self._plan_for(sizes, shapes), sizes
            if len(self._checked) >= _MOST_REMEMBERED_SHAPES:
                self._checked.clear()
            self._checked[shapes] = checked
        return arrays, *checked

    def _plan_for(self, sizes: Mapping[Symbol, int], shapes: _Shapes) -> Plan:
        zeros = {symbol for symbol, size in sizes.items() if size == 0}
        if not zeros and self._serves(self._plan, sizes):
            return self._plan
        with self._compiling:
            for its_zeros, variant in self._variants:
                if its_zeros == zeros and self._serves(variant, sizes):
                    return variant
            try:
                variant = self._compile_variant(sizes)
            except OperandError as error:
                given = [
                    f"{name!r} of shape {list(shape)}" for name, shape in zip(self._plan.inputs, shapes, strict=True)
                ]
                raise InputError(f"the model cannot take input {', '.join(given)}: {error}") from None
            self._variants.appendleft((zeros, variant))
            self._checked.clear()
            return variant

    def _serves(self, plan: Plan, sizes: Mapping[Symbol, int]) -> bool:
        """False if the sizes may suit another variant. Raises if they can suit none."""
        guard = plan.broken_guard(sizes)
        if guard and not any(case.holds(sizes) for case in guard.alternatives):
            raise InputError(describe_broken_guard(self._plan, guard, sizes))
        return guard is None


def _specs(types: Mapping[str, TensorType]) -> list[TensorSpec]:
    return [
        TensorSpec(name, type.dtype, tuple(size if isinstance(size, int) else str(size) for size in type.shape))
        for name, type in types.items()
    ]
