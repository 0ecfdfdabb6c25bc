"""A segment as kernels for a GPU."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from oarlock.backends.cuda.device_array import Tensor
from oarlock.backends.cuda.driver import open_gpu_for_kernels
from oarlock.backends.cuda.program import Program
from oarlock.backends.cuda.session import Session
from oarlock.backends.generated.status import STATUS_INDEX, STATUS_LIMIT, STATUS_STEP
from oarlock.backends.interface import Call, Step
from oarlock.errors import OutOfRangeError
from oarlock.ir import Array, Origin


@dataclass(eq=False)
class CudaSegment:
    """It needs no GPU until its first run, which uploads the weights."""

    program: Program
    steps: list[Step]
    device: int = 0
    _session: Session | None = field(default=None, init=False)
    _loading: threading.Lock = field(default_factory=threading.Lock, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return CudaSegment, (self.program, self.steps, self.device)

    def run(self, inputs: Sequence[Array], call: Call) -> list[Array]:
        return cast("list[Array]", self.run_on_gpu(inputs, call, [False] * len(self.program.outputs)))

    def run_on_gpu(self, inputs: Sequence[Tensor], call: Call, on_device: Sequence[bool]) -> list[Tensor]:
        outputs, status = (self._session or self._open()).run(inputs, call, on_device)
        if status is not None and status[STATUS_STEP] != -1:
            step = self.steps[status[STATUS_STEP]]
            error = OutOfRangeError.describe(status[STATUS_INDEX], status[STATUS_LIMIT])
            raise OutOfRangeError(f"{Origin(step.op, step.variable)}: {error}")
        return outputs

    def _open(self) -> Session:
        gpu = open_gpu_for_kernels(self.device)
        with self._loading:
            if self._session is None:
                self._session = Session(gpu, self.program)
            return self._session
