"""Keeps the digits of a product's long sums. One running float32 total would round most of each late term away."""

from collections.abc import Iterator, Sequence

from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.operands import Extent
from oarlock.backends.device_neutral.estimates import typical
from oarlock.codegen.function import Variable
from oarlock.codegen.registers import Index, Reg, select, smaller
from oarlock.codegen.types import F32, F64
from oarlock.ir.sizes import product, proved_at_least

_SHORT_SUM, _TERMS_PER_RUN = 4096, 1024


def is_short_sum(loops: Sequence[Extent]) -> bool:
    return proved_at_least(_SHORT_SUM, product(extent.count for extent in loops))


class LongSum:
    """Cuts one of the loops into runs, and moves the sums to float64 between them. A sum of one run pays nothing."""

    def __init__(self, kernel: Kernel, loops: Sequence[Extent], sums: Sequence[Variable]) -> None:
        self._kernel, self._sums, self._cut = kernel, sums, None
        counts, type = [extent.count for extent in loops], sums[0].value.type
        if not type.is_float or is_short_sum(loops):
            return
        level = next(n for n in range(len(loops)) if proved_at_least(_TERMS_PER_RUN, product(counts[n + 1 :])))
        self._cut, self._turns = loops[level], _TERMS_PER_RUN // max(typical(product(counts[level + 1 :])), 1)
        self._lanes, self._runs = type.lanes, kernel.f.variable(0)
        self._totals = kernel.f.allocate(F64, len(sums) * type.lanes)

    def runs(self, loop: Extent, unroll: int) -> Iterator[tuple[Index, Index]]:
        f, count = self._kernel.f, self._kernel.index(loop.count)
        if loop is not self._cut:
            yield 0, count
            return
        length = self._turns - self._turns % unroll
        for start in f.range(0, count, length):
            with f.when(self._runs.value > 0):
                for number, total in enumerate(self._sums):
                    (self._totals + number * self._lanes).store(self._so_far(number))
                    total.value = total.value.like(0)
            self._runs.value += 1
            yield start, smaller(start + length, count)

    def finish(self) -> None:
        if self._cut is not None:
            with self._kernel.f.when(self._runs.value > 1):
                for number, total in enumerate(self._sums):
                    total.value = self._so_far(number).to(F32)

    def _so_far(self, number: int) -> Reg:
        earlier = (self._totals + number * self._lanes).load(self._lanes)
        return self._sums[number].value.to(F64) + select(self._runs.value > 1, earlier, 0)
