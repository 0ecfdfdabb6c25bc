"""Cuts a kernel into straight stretches, and takes the threads of many blocks through them together."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from tests.cuda.emulator.accesses import ACCESSES
from tests.cuda.emulator.arithmetic import compile_arithmetic
from tests.cuda.emulator.batch import WARP, Batch
from tests.cuda.emulator.collectives import BLOCK_WIDE, WARP_WIDE
from tests.cuda.emulator.memory import KernelError
from tests.cuda.emulator.operands import Operands
from tests.cuda.emulator.parsing import TYPES, Instruction, Module

_COMPILERS = ACCESSES | BLOCK_WIDE | WARP_WIDE
# Enough to hide the cost of calling NumPy, and few enough for the registers in use to stay in the cache.
_BATCH_THREADS = 8192
_MOST_THREADS, _MOST_SHARED_BYTES = 1024, 99 * 1024
_END = -1


@dataclass
class _Stretch:
    """Threads enter only at the top, where they wait for each other if it holds a collective instruction."""

    needed: set
    written: set
    following: int
    steps: list = field(default_factory=list)
    collective: Instruction | None = None
    # The label to branch to, if `condition` gives `sense`.
    target: str | None = None
    condition: object = None
    sense: bool = True


class Kernel:
    def __init__(self, ptx):
        self._module = module = Module(ptx)
        self.name, self.parameter_sizes = module.name, list(module.parameters.values())
        self._operands = Operands(module)
        self._stretches, self._labels = [], {}
        stretch = self._start_stretch()
        for instruction in module.body:
            stretch = self._add(stretch, instruction)
        stretch.following = _END
        lasting = set().union(*(stretch.needed for stretch in self._stretches))
        self._unset = {name: self._operands.unset(name) for name in lasting}
        for stretch in self._stretches:
            stretch.written &= lasting

    def launch(self, memory, blocks, threads, shared_bytes, arguments):
        """`arguments` are integers, of which each parameter takes the low bytes."""
        fits = blocks > 0 and 0 < threads <= _MOST_THREADS and shared_bytes <= _MOST_SHARED_BYTES
        if not fits or self._module.threads not in (None, threads):
            raise KernelError(f"{self.name} cannot run {blocks} blocks of {threads} threads and {shared_bytes} bytes")
        given = {
            name: (int(argument) % (1 << 8 * size)).to_bytes(size, "little")
            for (name, size), argument in zip(self._module.parameters.items(), arguments, strict=True)
        }
        together = _BATCH_THREADS // threads
        for first in range(0, blocks, together):
            count = min(together, blocks - first)
            block, thread = np.divmod(np.arange(count * threads, dtype=np.uint32), threads)
            registers = self._unset | {"%tid.x": thread, "%ctaid.x": block + first, "%laneid": thread % WARP}
            registers |= {"%ntid.x": np.uint32([threads]), "%nctaid.x": np.uint32([blocks])}
            batch = Batch(memory, given, count, threads, shared_bytes, self._module.local_bytes)
            try:
                with np.errstate(all="ignore"):
                    self._run(batch, registers)
                batch.shared.synchronise(np.ones(count, bool))
            except KernelError as error:
                raise KernelError(f"{self.name}: {error}") from None

    def _start_stretch(self):
        self._operands.start_stretch()
        self._stretches.append(_Stretch(self._operands.needed, self._operands.written, len(self._stretches) + 1))
        return self._stretches[-1]

    def _add(self, stretch, instruction):
        """Returns the stretch that the next instruction belongs to."""
        if isinstance(instruction, str):
            stretch = self._start_stretch() if stretch.steps else stretch
            self._labels[instruction] = len(self._stretches) - 1
            return stretch
        if instruction.name in ("ret", "exit"):
            stretch.following = _END
            return self._start_stretch()
        if instruction.name == "bra":
            stretch.target, *guard = instruction.operands
            if guard:
                stretch.condition, stretch.sense = self._operands.reader(guard[0], TYPES["pred"]), guard[1]
            return self._start_stretch()
        if instruction.name in BLOCK_WIDE or (instruction.name in WARP_WIDE and not _needs_warps(stretch)):
            stretch = self._start_stretch() if stretch.steps else stretch
            stretch.collective = instruction
        step = _COMPILERS.get(instruction.name, compile_arithmetic)(instruction, self._operands)
        stretch.steps.append((step, instruction.text))
        return stretch

    def _run(self, batch, registers):
        """Takes the earliest stretch first, so that threads that have parted tend to meet again."""
        live = np.ones(batch.count, bool)
        waiting = {0: live}
        while waiting:
            number, mask = self._take_ready(waiting, live, batch.threads)
            stretch = self._stretches[number]
            # The registers of threads that are elsewhere must survive.
            kept = {name: registers[name] for name in stretch.written} if waiting else {}
            batch.activate(None if mask.all() else mask)
            for step, text in stretch.steps:
                try:
                    step(batch, registers)
                except KernelError as error:
                    raise KernelError(f"{error}, at `{text}`") from None
            moves = self._moves(stretch, mask, registers)
            for name, old in kept.items():
                registers[name] = np.where(mask, registers[name], old)
            for following, threads in moves:
                if following == _END:
                    live = live & ~threads
                elif threads.any():
                    waiting[following] = waiting[following] | threads if following in waiting else threads

    def _moves(self, stretch, mask, registers):
        if stretch.target is None:
            return [(stretch.following, mask)]
        if stretch.condition is None:
            return [(self._labels[stretch.target], mask)]
        taken = mask & (stretch.condition(registers) == stretch.sense)
        return [(self._labels[stretch.target], taken), (stretch.following, mask ^ taken)]

    def _take_ready(self, waiting, live, threads):
        for number in sorted(waiting):
            stretch, mask = self._stretches[number], waiting[number]
            if stretch.collective is None:
                return number, waiting.pop(number)
            # A barrier does not wait for threads that have ended. An instruction of a warp needs all its lanes.
            team, present = (WARP, mask) if _needs_warps(stretch) else (threads, mask | ~live)
            if threads % team:
                continue
            ready = mask if present.all() else mask & present.reshape(-1, team).all(axis=1).repeat(team)
            if ready.any():
                waiting[number] = mask ^ ready
                if not waiting[number].any():
                    del waiting[number]
                return number, ready
        raise KernelError(f"not all threads reach `{self._stretches[min(waiting)].collective.text}`")


def _needs_warps(stretch):
    return stretch.collective is not None and stretch.collective.name in WARP_WIDE


@lru_cache(maxsize=256)
def load_kernel(ptx):
    return Kernel(ptx)
