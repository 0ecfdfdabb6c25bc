"""Runs the stages of a plan that involves a GPU. A tensor leaves the GPU only if the host needs it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from oarlock.backends.cuda.device_array import DeviceArray, Tensor
from oarlock.backends.cuda.driver import Gpu
from oarlock.backends.interface import Call
from oarlock.engine.readings import Checkpoint

if TYPE_CHECKING:
    from oarlock.engine.plan import Plan, Stage


class Handover:
    """It holds no plan, so that a plan and its memory on the GPU go as soon as their engine does."""

    def __init__(self, plan: "Plan") -> None:
        self._stages, self._constants, self._results = plan.stages, plan.constants, plan.results
        read_on_gpu = {number for stage in plan.stages if stage.is_on_gpu for number in stage.reads}
        # Whether each output of each stage stays on the GPU: for results on the host, and for results on the GPU.
        self._staying = [
            [[number in wanted for number in stage.writes] if stage.is_on_gpu else None for stage in plan.stages]
            for wanted in (read_on_gpu, read_on_gpu.union(plan.results))
        ]

    def run(self, inputs: Sequence[Tensor], call: Call, results_on: Gpu | None) -> list[Tensor]:
        tensors: dict[int, Tensor] = {**dict(enumerate(inputs)), **self._constants}
        taken = set(tensors)
        downloads: dict[int, Tensor] = {}
        for stage, staying in zip(self._stages, self._staying[results_on is not None], strict=True):
            executable: Any = stage.executable
            if staying is not None:
                made = executable.run_on_gpu([tensors[number] for number in stage.reads], call, staying)
            elif _needs_only_shapes(stage):
                made = executable.run([tensors[number] for number in stage.reads], call)
            else:
                downloads |= {number: np.asarray(tensors[number]) for number in stage.reads if number not in downloads}
                made = executable.run([downloads[number] for number in stage.reads], call)
            tensors.update(zip(stage.writes, made, strict=True))
            for number in stage.last_reads:
                del tensors[number]
                downloads.pop(number, None)
        results = []
        for number in self._results:
            # The caller owns each result, so none may be an input, a weight or another result.
            tensor = tensors[number]
            if number in taken or isinstance(tensor, DeviceArray) != (results_on is not None):
                tensor = DeviceArray.copy_of(tensor, results_on) if results_on else np.array(tensor, order="C")
            results.append(tensor)
            taken.add(number)
        return results


def _needs_only_shapes(stage: "Stage") -> bool:
    return isinstance(stage.executable, Checkpoint) and stage.executable.reading.of_shape
