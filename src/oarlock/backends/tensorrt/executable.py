"""A segment as a TensorRT engine."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from oarlock.backends.interface import Call, Step
from oarlock.backends.tensorrt.building import Blueprint, plan_for
from oarlock.backends.tensorrt.cuda import open_gpu
from oarlock.backends.tensorrt.library import find_library
from oarlock.backends.tensorrt.session import Session
from oarlock.errors import OutOfRangeError
from oarlock.ir import Array, Size, Symbol, TensorType
from oarlock.ir.sizes import evaluate
from oarlock.primitives.movement import checked_indices


class IndexLimit(NamedTuple):
    """TensorRT reports no index that is out of range, so an input of indices is checked on the host."""

    position: int
    size: Size
    wrap: bool
    origin: str


@dataclass(eq=False)
class TensorRTSegment:
    """It pickles without its plan, so the engine's cache serves any GPU. The first run loads the plan."""

    steps: list[Step]
    blueprint: Blueprint
    # By their names in the ONNX graph.
    inputs: list[str]
    size_inputs: dict[str, Symbol]
    outputs: dict[str, TensorType]
    index_limits: list[IndexLimit]
    _session: Session | None = field(default=None, init=False)
    _loading: threading.Lock = field(default_factory=threading.Lock, init=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorRTSegment, tuple(getattr(self, found.name) for found in fields(self) if found.init)

    def run(self, inputs: Sequence[Array], call: Call) -> list[Array]:
        started = time.perf_counter()
        for limit in self.index_limits:
            try:
                checked_indices(inputs[limit.position], evaluate(limit.size, call.sizes), limit.wrap)
            except OutOfRangeError as error:
                raise OutOfRangeError(f"{limit.origin}: {error}") from None
        results = {
            name: np.empty([evaluate(size, call.sizes) for size in type.shape], type.dtype)
            for name, type in self.outputs.items()
        }
        self._open().run(self.feeds(inputs, call), results)
        if call.seconds is not None:
            call.seconds.append(time.perf_counter() - started)
        return list(results.values())

    def feeds(self, inputs: Sequence[Array], call: Call) -> dict[str, Array]:
        """What the ONNX graph takes."""
        sizes = {name: np.array([call.sizes[symbol]], np.int64) for name, symbol in self.size_inputs.items()}
        return dict(zip(self.inputs, inputs, strict=True)) | sizes

    def _open(self) -> Session:
        with self._loading:
            if self._session is None:
                library, gpu = find_library(), open_gpu(self.blueprint.settings.device)
                self._session = Session(library, gpu, plan_for(self.blueprint))
            return self._session
