"""A team: the threads of a block that share one reduction."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator

from oarlock.backends.cuda.kernel import Job, Kernel, power_of_two_from
from oarlock.codegen.gpu import WARP
from oarlock.codegen.lanes import from_lanes, lanes_of
from oarlock.codegen.registers import Reg, select, smaller
from oarlock.codegen.types import BIT, I32, Type
from oarlock.ir import Size
from oarlock.ir.sizes import ceil_divide, minimum

Combine = Callable[[Reg, Reg], Reg]

_THREADS = 256
# Up to this many terms for each member, a loop is unrolled, and what it loads stays in registers for the next.
_MOST_UNROLLED = 8
_RUN = 64
_MEMBERS_FOR_ANY_LENGTH = (4, 32, 256)


def team_sizes(terms: Size, side_by_side: bool) -> list[int]:
    """Those worth a kernel each. Teams that lie `side_by_side` read neighbouring elements; otherwise members do."""
    if side_by_side:
        most = power_of_two_from(terms) if isinstance(terms, int) else _THREADS
        return sorted({min(members, most) for members in (1, 8, 64)})
    if not isinstance(terms, int):
        return list(_MEMBERS_FOR_ANY_LENGTH)
    members = power_of_two_from(terms // 4)
    return [min(max(members, min(power_of_two_from(terms), 8)), 4 * _THREADS)]


class Team:
    """Teams that are left over repeat the last one's work, so that every thread reaches every barrier."""

    def __init__(self, job: Job, name: str, teams: Size, terms: Size, members: int, side_by_side: bool = False) -> None:
        self.kernel = kernel = Kernel(job, name, max(_THREADS, members), f"by{members}")
        self._terms, self._members = terms, members
        f, per_block = kernel.f, kernel.threads // members
        # From one member's thread to the next one's.
        self._spacing = per_block if side_by_side else 1
        self._member = f.thread // self._spacing % members
        self.is_leader = self._member.equals(0)
        own = f.thread % per_block if side_by_side else f.thread // members
        self.number = smaller(f.block * per_block + own, kernel.index(teams - 1))
        kernel.blocks = ceil_divide(teams, per_block) * minimum(teams, 1)
        kernel.cost = kernel.waves * (ceil_divide(terms, members) + 4 + members.bit_length())

    def share(self) -> Iterator[tuple[Reg, Reg | None]]:
        """This member's terms. Where one is not its own after all, it repeats the last and says so."""
        for run in self._runs():
            yield from run

    def fold(self, term: Callable[[Reg], Reg], type: Type, combine: Combine, neutral: float) -> Reg:
        """This member's terms, combined lane by lane."""
        f = self.kernel.f
        total = f.variable(f.constant(neutral, type))
        for run in self._runs():
            part = f.variable(f.constant(neutral, type))
            for number, is_own in run:
                value = term(number)
                part.value = combine(part.value, value if is_own is None else select(is_own, value, neutral))
            total.value = combine(total.value, part.value)
        return total.value

    def _runs(self) -> Iterator[Iterable[tuple[Reg, Reg | None]]]:
        """Each run gets a partial result, which keeps the rounding error of a long sum small."""
        f, terms, members = self.kernel.f, self._terms, self._members
        if isinstance(terms, int) and terms <= members * _MOST_UNROLLED:
            whole, rest = divmod(terms, members)
            last = self._member + whole * members
            own = [(self._member + number * members, None) for number in range(whole)]
            yield [*own, (smaller(last, terms - 1), last < terms)] if rest else own
            return
        end = self.kernel.index(terms)
        for start in f.range(self._member, end, members * _RUN):
            yield ((term, None) for term in f.range(start, smaller(start + members * _RUN, end), members))

    def pooled(self, value: Reg, combine: Combine) -> Reg:
        """All members' values, combined lane by lane. Each member gets the same bits."""
        f, parts = self.kernel.f, lanes_of(value)
        distances = [self._spacing << bit for bit in range(self._members.bit_length() - 1)]
        for distance in (distance for distance in distances if distance < WARP):
            parts = [combine(part, f.swap_across(part, distance)) for part in parts]
        far = [distance for distance in distances if distance >= WARP]
        if far:
            parts = self._across_warps(parts, far, combine)
        return from_lanes(parts)

    def _across_warps(self, parts: list[Reg], distances: list[int], combine: Combine) -> list[Reg]:
        kernel, f, type = self.kernel, self.kernel.f, parts[0].type
        stored = I32 if type is BIT else type
        # Each exchange has memory of its own, and so needs one barrier.
        table = f.shared(kernel.shared_bytes, stored)
        kernel.shared_bytes += len(parts) * kernel.threads * math.ceil(stored.bits / 8)
        for lane, part in enumerate(parts):
            table[f.thread + lane * kernel.threads] = part.to(stored)
        f.barrier()
        first = table + (f.thread & ~sum(distances))
        places = range(0, sum(distances) + 1, distances[0])
        return [
            functools.reduce(combine, (first[lane * kernel.threads + place].to(type) for place in places))
            for lane in range(len(parts))
        ]
