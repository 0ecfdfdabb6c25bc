"""The stages for branches and loops. Python decides which compiled body runs next."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oarlock.backends.interface import Call, Step
from oarlock.engine.routine import Routine
from oarlock.errors import InputError
from oarlock.ir import Array, Origin


@dataclass
class Control:
    """Its one step stands for the whole node."""

    steps: list[Step]
    bodies: list[Routine]

    @property
    def inner_steps(self) -> list[Step]:
        return [step for body in self.bodies for step in body.steps]

    def run(self, inputs: Sequence[Array], call: Call) -> list[Array]:
        started = time.perf_counter()
        try:
            results = self.steer(inputs[0], list(inputs[1:]), call.threads)
        except InputError as error:
            raise type(error)(f"in {Origin(self.steps[0].op, self.steps[0].variable)}: {error}") from None
        if call.seconds is not None:
            call.seconds.append(time.perf_counter() - started)
        return results

    def steer(self, condition: Array, operands: list[Array], threads: int) -> list[Array]:
        raise NotImplementedError


class Branch(Control):
    def steer(self, condition: Array, operands: list[Array], threads: int) -> list[Array]:
        return self.bodies[0 if _truth(condition) else 1].run(operands, threads).outputs


class Loop(Control):
    def steer(self, condition: Array, operands: list[Array], threads: int) -> list[Array]:
        (body,) = self.bodies
        count = len(body.plan.outputs) - 1
        carried, outer = operands[:count], operands[count:]
        if not _truth(condition):
            return [np.array(array, order="C") for array in carried]
        while _truth(condition):
            condition, *following = body.run(carried + outer, threads).outputs
            for before, after in zip(carried, following, strict=True):
                if before.dtype != after.dtype:
                    raise InputError(f"a carried value turns from {before.dtype} into {after.dtype}")
            carried = following
        return carried


def _truth(condition: Array) -> bool:
    if condition.size != 1:
        raise InputError(f"the condition must have one element, but has shape {list(condition.shape)}")
    return bool(condition.item())
