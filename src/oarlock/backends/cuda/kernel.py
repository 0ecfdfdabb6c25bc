"""A kernel while it is generated: what each thread of a grid does.

A thread's vectors have no masks. Their width divides the extent that they run along, and a width of 1 is a scalar.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oarlock.backends.cuda.frame import Frame
from oarlock.backends.cuda.program import MULTIPROCESSORS
from oarlock.backends.generated.addresses import at_multiples, common_factor, lane_distances
from oarlock.backends.generated.fusion import Group
from oarlock.backends.generated.kernel import Argument, Bindings, GroupKernel, Lanes
from oarlock.backends.generated.storage import Storage
from oarlock.backends.generated.views import counter, viewed
from oarlock.codegen.gpu import CHUNK_BYTES, GpuFunction
from oarlock.codegen.lanes import from_lanes, lane_of
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg
from oarlock.codegen.types import Type
from oarlock.ir import Size, Value
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import ceil_divide, product

_THREADS_PER_MULTIPROCESSOR = 1024


@dataclass(frozen=True)
class Job:
    """One group's work. Several kernels may each do all of it, for inputs of different sizes."""

    storage: Storage
    group: Group
    # That of products: "fp32", "tf32" or "fp16".
    precision: str

    def widest(self, extent: Size, *values: Value) -> int:
        """The lanes that divide `extent`, and take at most a chunk of the narrowest of the values."""
        itemsize = min(self.storage.placement(viewed(value)).dtype.itemsize for value in values)
        return common_factor(extent, CHUNK_BYTES // max(itemsize, 2))


class Kernel(GroupKernel):
    f: GpuFunction

    def __init__(self, job: Job, name: str, threads: int, variant: str = "") -> None:
        super().__init__(GpuFunction(), job.storage, job.group)
        self.name, self.threads = name, threads
        self.symbol = f"{name}_{variant}" if variant else name
        self.frame = Frame(self.f)
        self.blocks: Size = 0
        self.shared_bytes = 0
        # How many blocks should fit on a multiprocessor at once.
        self.least_blocks = 1
        # It only ranks the kernels of one job.
        self.cost: Size = 0
        self._fillers: dict[tuple[Type, float], Pointer] = {}

    @property
    def waves(self) -> Size:
        """How often the card fills up with blocks, if only the count of threads limits it."""
        return ceil_divide(self.blocks, MULTIPROCESSORS.size * max(_THREADS_PER_MULTIPROCESSOR // self.threads, 1))

    def argument(self, source: Argument) -> Reg:
        return self.frame.argument(source)

    def index(self, size: Size, bindings: Bindings | None = None) -> Index:
        return self.frame.index(size, bindings or {})

    def place(self, number: Reg, counts: Sequence[Size]) -> list[Reg]:
        """The position with this number in a grid, whose last axis runs fastest."""
        task = counter("task", product(counts))
        return [self.f.constant(self.index(part, {task: number})) for part in unflatten_index(task.size, counts)]

    def tasks(self, *counts: Size) -> Iterator[list[Reg]]:
        """Gives each thread one position in a grid. The threads that are left over do nothing."""
        self.blocks = ceil_divide(product(counts), self.threads)
        number = self.f.block * self.threads + self.f.thread
        with self.f.when(number < self.index(product(counts))):
            yield self.place(number, counts)

    def filler(self, memory: Pointer, number: float) -> Pointer:
        """A run of one number that can be read in place of the memory."""
        key = memory.element, number
        if key not in self._fillers:
            self._fillers[key] = self.table(np.full(CHUNK_BYTES, number, f"float{memory.element.bits}"))
        return self._fillers[key]

    def lane_index(self, size: Size, at: Lanes) -> Reg:
        return from_lanes([self.f.constant(self.index(size, _in_lane(at, lane))) for lane in range(at.width)])

    def load(self, memory: Pointer, offset: Size, at: Lanes, guard: tuple[Reg, Pointer] | None = None) -> Reg:
        """`guard` says whether the place is valid, and what to read if it is not."""
        loads = []
        for pointer, lanes in self._runs(memory, offset, at):
            if guard is not None:
                pointer = replace(pointer.or_else(*guard), alignment=pointer.alignment)
            loads.append(pointer.load(lanes))
        return from_lanes(loads)

    def store(self, memory: Pointer, offset: Size, at: Lanes, value: Reg) -> None:
        for lane, (pointer, lanes) in enumerate(self._runs(memory, offset, at)):
            pointer.store(value.splat(lanes) if lanes else lane_of(value, lane))

    def _runs(self, memory: Pointer, offset: Size, at: Lanes) -> list[tuple[Pointer, int]]:
        """One address for the whole vector with its lanes, or else one for each lane."""
        distances = None
        if at.width > 1 and not at.varies(offset):
            distances = lane_distances(offset, at.symbol, at.width, at.width)
        if distances is None:
            return [(memory + self.index(offset, _in_lane(at, lane)), 0) for lane in range(at.width)]
        start = memory + self.index(offset, at.bindings)
        if distances == list(range(at.width)):
            return [(start.aligned_for(common_factor(at_multiples(offset, at.symbol, at.width), at.width)), at.width)]
        return [(start + self.index(distance, at.bindings), 0) for distance in distances]


def _in_lane(at: Lanes, lane: int) -> Bindings:
    bindings = {symbol: lane_of(i, lane) if isinstance(i, Reg) else i for symbol, i in at.bindings.items()}
    return {**bindings, at.symbol: bindings[at.symbol] + lane} if lane else bindings


def power_of_two_from(count: int) -> int:
    return 1 << math.ceil(math.log2(max(count, 1)))
