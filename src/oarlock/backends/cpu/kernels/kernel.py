"""A kernel while it is generated: a function of (arguments, first task, last task, thread), and the memory it reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from oarlock.backends.aligned import ALIGNMENT
from oarlock.backends.cpu.kernels.frame import Frame
from oarlock.backends.cpu.kernels.template import Template
from oarlock.backends.cpu.schedule import bands
from oarlock.backends.cpu.schedule.table import THREADS, Launch
from oarlock.backends.device_neutral.addresses import lane_distances
from oarlock.backends.device_neutral.fusion import Group
from oarlock.backends.device_neutral.kernel import Argument, Bindings, GroupKernel, Lanes
from oarlock.backends.device_neutral.storage import Buffer, Storage
from oarlock.backends.device_neutral.views import counter, viewed
from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.picking import pick
from oarlock.codegen.registers import Index, Reg, select, smaller
from oarlock.codegen.targets import Target
from oarlock.codegen.types import I64, POINTER, Type
from oarlock.ir import Size, Value
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import minimum, product, symbols_of


class Kernel(GroupKernel):
    def __init__(self, target: Target, storage: Storage, group: Group, part: bands.Whole, small_bytes: bool) -> None:
        super().__init__(Function(target.architecture, [POINTER, I64, I64, I64]), storage, group)
        self.target = target
        self.part = part
        # Whether the first operand of the anchor may be multiplied as bytes from 0 to 127.
        self.reads_small_bytes = small_bytes
        self._frame = Frame(self.f, part)
        # What the kernel's author says of it.
        self.cycles: Size = 0
        # Whether its masks, if it has any, cover whole rows, and not only their ends.
        self.is_mostly_full = False
        self._tasks: Size = 0

    def argument(self, source: Argument) -> Reg:
        return self._frame.argument(source)

    def index(self, size: Size, bindings: Bindings | None = None) -> Index:
        return self._frame.index(size, bindings)

    def finish(self, values: Sequence[Value]) -> Template:
        # No task runs for an empty result, so kernels may assume that there is at least one element.
        has_work = product(minimum(size, 1) for size in self.group.root.output.shape)
        tasks = self.part.for_all_lines(self._tasks)
        launch = Launch(self.name, self._frame.arguments, tasks * has_work, self.cycles, self.flops)
        return Template(self.f.code(), launch, values, self.contents)

    def reads_window(self, value: Value) -> bool:
        """Whether the stage before has just written it, so that it is in the cache."""
        return self.part.shift_word(self.storage.placement(viewed(value)).buffer) == bands.INPUT_SHIFT

    def tasks(self, *counts: Size) -> Iterator[list[Index]]:
        """The kernel's outer loop, over a grid of independent tasks. Neighbours tend to run on one thread."""
        number, (first, last) = counter("task", product(counts)), self.own_tasks(product(counts))
        if isinstance(self.part, bands.Band):
            last = smaller(last, self.index(self._tasks))
        for task in self.f.range(first, last):
            yield [self.index(position, {number: task}) for position in unflatten_index(number.size, counts)]

    def numbered_tasks(self, *counts: Size) -> Iterator[tuple[Index, list[Index]]]:
        """It also gives the number that `scratch` takes."""
        number = counter("numbered", product(counts))
        for (task,) in self.tasks(product(counts)):
            yield task, [self.index(position, {number: task}) for position in unflatten_index(number.size, counts)]

    def own_tasks(self, count: Size) -> Sequence[Reg]:
        """Of that many, the first and the end of those for this call. A band is asked for more than it has."""
        self._tasks = count
        return self.f.parameters[1:3]

    def chunk(self, number: Index, length: Size, total: Size) -> tuple[Index, Index]:
        """The start and the end of one of the chunks that cover `total`."""
        if length == total:
            return 0, self.index(total)
        start = number * self.index(length)
        return start, smaller(self.f.constant(start + self.index(length)), self.index(total))

    def scratch(self, element: Type, count: Size, task: Index) -> Pointer:
        """Memory in the arena that a task has to itself while it runs."""
        per_line = ALIGNMENT * 8 // element.bits
        stride = (count + per_line - 1) // per_line * per_line
        buffer = Buffer("arena", minimum(self._tasks, THREADS.size) * stride * (element.bits // 8))
        has_own = self.f.constant(self.index(self._tasks)) <= self.index(THREADS.size)
        slot = select(has_own, task, self.f.parameters[3])
        return Pointer(self.argument(buffer), element) + slot * self.index(stride)

    def filler(self, value: Value, count: int, number: float) -> Pointer:
        """A run of one number that can be read in place of the value's memory."""
        return self.table(np.full(count, number, self.storage.placement(viewed(value)).dtype))

    def load(self, memory: Pointer, offset: Size, at: Lanes) -> Reg:
        """A scalar where all lanes would read the same element."""
        stride = self.lane_stride(offset, at)
        if stride == 0:
            return memory[self.index(offset, at.bindings)]
        if stride != 1 and at.mask is None and not at.varies(offset):
            distances = lane_distances(offset, at.symbol, at.width, at.width if at.aligned else 1)
            if distances is not None:
                start = memory + self.index(offset, at.bindings)
                return pick(self.f, start, [self.index(distance, at.bindings) for distance in distances])
        return self._lane_addresses(memory, offset, at).load(at.width, at.mask)

    def store(self, memory: Pointer, offset: Size, at: Lanes, value: Reg) -> None:
        if self.lane_stride(offset, at) == 0:
            # The result has a single element along the lanes.
            place, mask = memory + self.index(offset, at.bindings), self.f.first_lanes(1, at.width)
        else:
            place, mask = self._lane_addresses(memory, offset, at), at.mask
        if mask is not None and self.target.name == "avx512" and not value.type.is_float:
            # If LLVM 22 sees that a narrowing store has one lane, it writes that lane without narrowing it.
            mask = mask.hidden()
        place.store(value.splat(at.width), mask, self.is_mostly_full and self.target.instructions.stores_masks_slowly)

    def lane_index(self, size: Size, at: Lanes) -> Reg:
        """`size` for each lane, or a scalar where it is the same for all."""
        if at.symbol not in symbols_of(size):
            return self.f.constant(self.index(size, at.bindings))
        lanes = self.f.lane_numbers(at.width) + at.bindings[at.symbol]
        return self.f.constant(self.index(size, {**at.bindings, at.symbol: lanes}))

    def _lane_addresses(self, memory: Pointer, offset: Size, at: Lanes) -> Pointer:
        contiguous = self.lane_stride(offset, at) == 1
        return memory + (self.index(offset, at.bindings) if contiguous else self.lane_index(offset, at))
