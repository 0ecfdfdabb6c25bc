"""A compiled segment, and the one native call that runs it."""

import ctypes
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from oarlock.backends.aligned import ALIGNMENT, aligned_bytes
from oarlock.backends.cpu.runtime import abi
from oarlock.backends.cpu.runtime.native import NativeCode, address_of, host_clock
from oarlock.backends.cpu.runtime.pool import pool_address
from oarlock.backends.device_neutral.status import STATUS_ARENA, STATUS_INDEX, STATUS_LIMIT, STATUS_STEP, STATUS_WORDS
from oarlock.backends.device_neutral.weights import PackedWeights
from oarlock.backends.interface import Call, Step
from oarlock.codegen.linker import Image
from oarlock.errors import OutOfRangeError
from oarlock.ir import Array, Origin, Symbol, TensorType
from oarlock.ir.cached import cached_property
from oarlock.ir.sizes import evaluate
from oarlock.ir.types import UINT8

# So many threads that no kernel runs in bands.
_CROWD = 1 << 20


@dataclass(eq=False)
class CompiledCode:
    image: Image
    weights: PackedWeights
    outputs: list[TensorType]
    steps: list[Step]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def code(self) -> NativeCode:
        return NativeCode(self.image)

    def judge(self, verdict: int, status: Sequence[int], call: Call) -> int:
        """Raises the error that a run has reported. Gives 0, or else the bytes that the arena needs."""
        if verdict == abi.ARENA_TOO_SMALL:
            return status[STATUS_ARENA]
        if verdict == abi.BAD_INDEX:
            step = self.steps[status[STATUS_STEP]]
            error = OutOfRangeError.describe(status[STATUS_INDEX], status[STATUS_LIMIT])
            raise OutOfRangeError(f"{Origin(step.op, step.variable)}: {error}") if step.op else error
        if verdict != abi.OK:
            raise AssertionError(f"the sizes {dict(call.sizes)} break guard {verdict} of compiled code")
        return 0


@dataclass(eq=False)
class NativeSegment(CompiledCode):
    symbols: list[Symbol]
    # The values of `symbols` for the largest input that the profiles allow, if they bound them all.
    largest: list[int] | None = None

    def __post_init__(self) -> None:
        # Each call borrows an arena, so there are as many as there have been calls at once.
        self._idle_arenas: list[Array] = []
        self._last_shapes: tuple[tuple[int, ...] | None, list[list[int]]] = None, []
        self._last_need = 0

    def run(self, inputs: Sequence[Array], call: Call) -> list[Array]:
        key = tuple([call.sizes[symbol] for symbol in self.symbols])
        known, shapes = self._last_shapes
        if known != key:
            shapes = [[evaluate(size, call.sizes) for size in type.shape] for type in self.outputs]
            self._last_shapes, self._last_need = (key, shapes), 0
        allocate = call.allocate or np.empty
        results = [allocate(shape, type.dtype) for shape, type in zip(shapes, self.outputs, strict=True)]
        tensors = dense(inputs) + results
        if call.allocate:
            while needed := self.run_in(_aligned(call.allocate([self._last_need + ALIGNMENT], UINT8)), tensors, call):
                self._last_need = needed
            return results
        try:
            arena = self._idle_arenas.pop()
        except IndexError:
            arena = self._new_arena(call.threads)
        while needed := self.run_in(arena, tensors, call):
            del arena
            arena = aligned_bytes(needed)
        self._idle_arenas.append(arena)
        return results

    def _new_arena(self, threads: int) -> Array:
        """Bands make a large input need less than some smaller ones, so the need without them counts too."""
        needed = 0
        if self.largest is not None:
            sizes = (ctypes.c_int64 * len(self.largest))(*self.largest)
            results = (ctypes.c_int64 * (1 + sum(type.rank for type in self.outputs)))()
            for team in (threads, _CROWD):
                if self.code.sizes(sizes, team, results) == abi.OK:
                    needed = max(needed, results[0])
        # A maximum beyond this machine's memory must not stop the inputs that do fit.
        with suppress(MemoryError, ValueError):
            return aligned_bytes(needed)
        return aligned_bytes(0)

    def run_in(self, arena: Array, tensors: Sequence[Array], call: Call) -> int:
        """Runs on the inputs and outputs in `tensors` and returns 0, or else the bytes that `arena` needs."""
        code = self.code
        status = (ctypes.c_int64 * STATUS_WORDS)()
        clock = None if call.seconds is None else start_clock(len(self.steps))
        verdict = code.run(
            (ctypes.c_int64 * len(self.symbols))(*[call.sizes[symbol] for symbol in self.symbols]),
            (ctypes.c_void_p * len(tensors))(*map(address_of, tensors)),
            self.weights.address,
            address_of(arena),
            arena.size,
            pool_address(call.threads, code),
            call.threads,
            status,
            None if clock is None else address_of(clock),
        )
        needed = self.judge(verdict, status[:], call)
        if not needed:
            note_times(clock, call)
        return needed


def _aligned(spare: Array) -> Array:
    return spare[-address_of(spare) % ALIGNMENT :]


def dense(arrays: Sequence[Array]) -> list[Array]:
    return [array if array.flags.c_contiguous and array.flags.aligned else array.copy() for array in arrays]


def note_times(clock: Array | None, call: Call) -> None:
    if clock is not None and call.seconds is not None:
        call.seconds.extend((clock[abi.CLOCK_TOTALS :] / 1e9).tolist())


def start_clock(steps: int) -> Array:
    clock = np.zeros(abi.CLOCK_TOTALS + steps, np.int64)
    clock[: abi.CLOCK_STEP] = host_clock()
    return clock
