"""Brings a block's lines of one operand to shared memory, a slab at a time."""

import functools
from collections.abc import Callable

from oarlock.backends.cuda.kernel import Kernel
from oarlock.backends.cuda.kernels.operands import Operand, Product
from oarlock.backends.generated.addresses import at_multiples, common_factor, lane_distances, split_off
from oarlock.backends.generated.kernel import Bindings
from oarlock.codegen.gpu import CHUNK_BYTES
from oarlock.codegen.lanes import from_lanes, lanes_of
from oarlock.codegen.memory import Pointer
from oarlock.codegen.registers import Index, Reg, smaller
from oarlock.ir import Size

# So many chunks fill all banks of shared memory once.
_BANKS = 8


def chunk_place(line: Reg, chunk: Index, chunks: int) -> Reg:
    """In bytes. Each line has its chunks in another order, so that the same chunk of 8 lines meets in no bank."""
    order = line // max(_BANKS // chunks, 1) % min(chunks, _BANKS)
    return (line * chunks + (order ^ chunk)) * CHUNK_BYTES


def copies_in_background(product: Product, operand: Operand) -> bool:
    """Only whole chunks that need no conversion can be. Otherwise a slab waits in registers."""
    return _longest_run(product, operand) == product.per_chunk and operand.element is product.element


class SlabLoader:
    """Lines past the operand's last repeat it. Their sums are never used."""

    def __init__(
        self, kernel: Kernel, product: Product, operand: Operand, batch: Reg, first: Reg, lines: int, chunks: int
    ) -> None:
        self._kernel, self._product, self._operand, self._chunks = kernel, product, operand, chunks
        self._memory = kernel.pointer(operand.buffer, operand.element)
        sizes = operand.offset, *(position for position, _ in operand.bounds)
        self._parts = {size: split_off(size, product.depth) for size in sizes}
        self._run = _longest_run(product, operand)
        self.in_background = copies_in_background(product, operand)
        # Neighbouring threads take what lies side by side in memory.
        along_lines = self._run == 1 and not _reads_along_sum(product, operand)
        # For each chunk that this thread brings: its number in the slab, its place, and the counters of its line.
        self._shares: list[tuple[Reg, Reg, Bindings]] = []
        thread, threads = kernel.f.thread, kernel.threads
        fast = lines if along_lines else chunks
        for start in range(0, lines * chunks, threads):
            if fast > threads:
                inner, outer = thread + start % fast, kernel.f.constant(start // fast)
            else:
                inner, outer = thread % fast, thread // fast + start // fast
            line, chunk = (inner, outer) if along_lines else (outer, inner)
            bindings = {product.batch: batch, operand.line: smaller(first + line, kernel.index(operand.lines - 1))}
            self._shares.append((chunk, chunk_place(line, chunk, chunks), bindings))
            for fixed, _ in self._parts.values():
                # Computed here, before the loop, it is reused inside.
                kernel.index(fixed, bindings)
        self._has_share = thread < lines * chunks if lines * chunks < threads else None

    def fetch(self, slab: Reg, stage: Reg) -> Callable[[], None]:
        """Starts the loads. The function that it gives must be called before the slab's barrier."""
        f, per_chunk = self._kernel.f, self._product.per_chunk
        loaded: list[tuple[Reg, Reg]] = []

        def start_copies() -> None:
            for chunk, place, bindings in self._shares:
                f.start_copy(place + stage, *self._source(bindings, (slab * self._chunks + chunk) * per_chunk))

        def store() -> None:
            for place, vector in loaded:
                f.shared(place + stage, self._product.element, CHUNK_BYTES).store(vector)

        if self.in_background:
            self._if_it_has_a_share(start_copies)
            return lambda: None
        for chunk, place, bindings in self._shares:
            start = (slab * self._chunks + chunk) * per_chunk
            runs = [self._load(bindings, start + step) for step in range(0, per_chunk, self._run)]
            loaded.append((place, from_lanes([lane for run in runs for lane in lanes_of(run)]).splat(per_chunk)))
        return lambda: self._if_it_has_a_share(store)

    def _if_it_has_a_share(self, emit: Callable[[], None]) -> None:
        if self._has_share is None:
            emit()
            return
        with self._kernel.f.when(self._has_share):
            emit()

    def _load(self, bindings: Bindings, depth: Reg) -> Reg:
        source, valid = self._source(bindings, depth)
        source = source.or_else(valid, self._kernel.filler(self._memory, 0))
        return source.aligned_for(self._run).load(self._run if self._run > 1 else 0)

    def _source(self, bindings: Bindings, depth: Reg) -> tuple[Pointer, Reg]:
        kernel, operand = self._kernel, self._operand

        def computed(size: Size) -> Reg:
            fixed, moving = self._parts[size]
            moved = kernel.f.constant(kernel.index(moving, {**bindings, self._product.depth: depth}))
            return moved + kernel.index(fixed, bindings)

        tests = [computed(position).within(kernel.index(limit)) for position, limit in operand.bounds]
        tests.insert(0, depth < kernel.index(operand.length))
        return self._memory + computed(operand.offset), functools.reduce(Reg.__and__, tests)


def _longest_run(product: Product, operand: Operand) -> int:
    """How many elements of the sum always lie side by side, aligned, and all inside the operand or all outside."""
    run, depth = common_factor(operand.length, product.per_chunk), product.depth
    while run > 1:
        is_dense = lane_distances(operand.offset, depth, run, run) == list(range(run))
        is_aligned = common_factor(at_multiples(operand.offset, depth, run), run) == run
        is_uncut = all(lane_distances(position, depth, run, run) == [0] * run for position, _ in operand.bounds)
        if is_dense and is_aligned and is_uncut:
            break
        run //= 2
    return run


def _reads_along_sum(product: Product, operand: Operand) -> bool:
    first, second = (at_multiples(operand.offset, product.depth, 0, step) for step in range(2))
    return second - first == 1
