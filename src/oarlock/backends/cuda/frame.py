"""A kernel's arguments, and its index arithmetic in 32 bits. Terms may wrap around, as long as their sum fits."""

from functools import cache

from oarlock.backends.cuda.program import Reciprocal
from oarlock.backends.generated.addresses import by_moving_part
from oarlock.backends.generated.kernel import Argument, Bindings
from oarlock.backends.generated.status import Status
from oarlock.backends.generated.storage import Buffer
from oarlock.backends.generated.views import is_counter
from oarlock.codegen.gpu import GpuFunction
from oarlock.codegen.registers import Index, Reg, larger, smaller
from oarlock.codegen.types import I32, I64, POINTER
from oarlock.ir import Expr, Size
from oarlock.ir.sizes import Atom, Call, proved_at_least, symbols_of


class Frame:
    def __init__(self, f: GpuFunction) -> None:
        self._f = f
        self.arguments: list[Argument | Reciprocal] = []
        self.argument = cache(self._add_argument)

    def index(self, size: Size, bindings: Bindings) -> Index:
        if not isinstance(size, Expr):
            return size
        terms: list[Index] = []
        for monomial, factor in by_moving_part(size, is_counter):
            term: Index = self.argument(factor) if isinstance(factor, Expr) else factor
            for atom in monomial:
                value = self._atom(atom, bindings)
                term = value if term == 1 else value * term
            terms.append(term)
        # A constant comes first in that order. Added last, it lets neighbouring addresses share the rest.
        return sum(reversed(terms[:-1]), terms[-1])

    def _add_argument(self, source: Argument | Reciprocal) -> Reg:
        self.arguments.append(source)
        if isinstance(source, Buffer) or source is Status.ADDRESS:
            return self._f.add_parameter(POINTER)
        return self._f.add_parameter(I64 if isinstance(source, Reciprocal) else I32)

    def _atom(self, atom: Atom, bindings: Bindings) -> Index:
        if not isinstance(atom, Call):
            return bindings[atom]
        left = self._f.constant(self.index(atom.left, bindings))
        if atom.function != "//":
            return (smaller if atom.function == "min" else larger)(left, self.index(atom.right, bindings))
        if isinstance(atom.right, int) and atom.right.bit_count() == 1:
            return left >> atom.right.bit_length() - 1
        if proved_at_least(atom.left, 0):
            return self._quotient(left, atom.right, bindings)
        sign = left >> 31
        return self._quotient(left ^ sign, atom.right, bindings) ^ sign

    def _quotient(self, dividend: Reg, divisor: Size, bindings: Bindings) -> Reg:
        if isinstance(divisor, int):
            return dividend // divisor
        if any(map(is_counter, symbols_of(divisor))):
            return dividend // larger(self._f.constant(self.index(divisor, bindings)), 1)
        return self._f.scale_down(dividend, self.argument(Reciprocal(divisor)))
