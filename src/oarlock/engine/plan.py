"""A compiled variant of a model: its segments, and the sizes that it serves. This is what the cache holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oarlock.backends.interface import Call, Executable, Step
from oarlock.ir import Array, Guard, Symbol, TensorType


@dataclass
class Stage:
    """Tensors are numbered: the model's inputs first, then the others."""

    executable: Executable
    reads: list[int]
    writes: list[int]
    last_reads: list[int]


@dataclass
class Plan:
    inputs: dict[str, TensorType]
    outputs: dict[str, TensorType]
    guards: list[Guard]
    stages: list[Stage]
    results: list[int]
    constants: dict[int, Array]

    @property
    def steps(self) -> list[Step]:
        return [step for stage in self.stages for step in stage.executable.steps]

    def broken_guard(self, sizes: Mapping[Symbol, int]) -> Guard | None:
        return next((guard for guard in self.guards if not guard.condition.holds(sizes)), None)

    def run(self, inputs: Sequence[Array], call: Call) -> list[Array]:
        tensors = dict(enumerate(inputs)) | self.constants
        taken = set(tensors)
        for stage in self.stages:
            made = stage.executable.run([tensors[number] for number in stage.reads], call)
            tensors.update(zip(stage.writes, made, strict=True))
            for number in stage.last_reads:
                del tensors[number]
        results = []
        for number in self.results:
            # The caller owns each result, so none may be an input, a weight or another result.
            results.append(np.array(tensors[number], order="C") if number in taken else tensors[number])
            taken.add(number)
        return results
