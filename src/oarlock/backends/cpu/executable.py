"""A compiled segment, and the one native call that runs it."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from oarlock.backends.cpu import abi
from oarlock.backends.cpu.native import NativeCode
from oarlock.backends.cpu.pool import pool_address
from oarlock.backends.interface import Call, Step
from oarlock.codegen.linker import Image
from oarlock.errors import OutOfRangeError
from oarlock.ir import Array, Origin, Symbol, TensorType
from oarlock.ir.sizes import evaluate


@dataclass(eq=False)
class NativeSegment:
    # The same code twice: as an object file for a C linker, and laid out to be mapped.
    object_code: bytes
    image: Image
    weights: Array
    symbols: list[Symbol]
    outputs: list[TensorType]
    steps: list[Step]

    def __post_init__(self) -> None:
        # Each call borrows an arena, so there are as many as there have been calls at once.
        self._idle_arenas: list[Array] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return NativeSegment, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def code(self) -> NativeCode:
        return NativeCode(self.image)

    def run(self, inputs: Sequence[Array], call: Call) -> list[Array]:
        results = [np.empty([evaluate(size, call.sizes) for size in type.shape], type.dtype) for type in self.outputs]
        tensors = [*(np.require(array, requirements=["C", "A"]) for array in inputs), *results]
        try:
            arena = self._idle_arenas.pop()
        except IndexError:
            arena = abi.aligned_bytes(0)
        while needed := self.run_in(arena, tensors, call):
            del arena
            arena = abi.aligned_bytes(needed)
        self._idle_arenas.append(arena)
        return results

    def run_in(self, arena: Array, tensors: Sequence[Array], call: Call) -> int:
        """Runs on the inputs and outputs in `tensors` and returns 0, or else the bytes that `arena` needs."""
        code = self.code
        status = (ctypes.c_int64 * abi.STATUS_WORDS)()
        clock = None if call.seconds is None else np.zeros((len(self.steps) + 1, 2), np.int64)
        verdict = code.run(
            (ctypes.c_int64 * len(self.symbols))(*[call.sizes[symbol] for symbol in self.symbols]),
            (ctypes.c_void_p * len(tensors))(*[array.ctypes.data for array in tensors]),
            self.weights.ctypes.data,
            arena.ctypes.data,
            arena.size,
            pool_address(call.threads, code),
            call.threads,
            status,
            None if clock is None else clock.ctypes.data,
        )
        if verdict == abi.ARENA_TOO_SMALL:
            return int(status[abi.STATUS_ARENA])
        if verdict == abi.BAD_INDEX:
            step = self.steps[status[abi.STATUS_STEP]]
            error = OutOfRangeError.describe(status[abi.STATUS_INDEX], status[abi.STATUS_LIMIT])
            raise OutOfRangeError(f"{Origin(step.op, step.variable)}: {error}")
        if verdict != abi.OK:
            raise AssertionError(f"the sizes {dict(call.sizes)} break guard {verdict} of compiled code")
        if clock is not None and call.seconds is not None:
            call.seconds.extend((np.diff(clock @ [10**9, 1]) / 1e9).tolist())
        return 0
