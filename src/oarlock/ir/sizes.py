"""Symbolic sizes: integer polynomials over symbols, floor divisions, minima and maxima.

Every operation returns a canonical form, and a plain `int` where no symbol is left. So `a == b` means
"proved equal", while `a != b` only means "not proved equal".
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final, TypeAlias

from oarlock.ir.cached import cached_property

Bounds: TypeAlias = tuple[float, float]

# The layers of a model repeat the same few sizes.
_remembered = lru_cache(maxsize=4096)


@dataclass(frozen=True)
class Symbol:
    """An unknown integer that lies between `low` and `high`, both included."""

    name: str
    low: float = 0
    high: float = math.inf
    # The value to tune for, if the user has named one.
    likely: int | None = None
    # For one that only a run finds out: what it comes to at the likely values. It is no promise, and only steers speed.
    expected: int | None = None

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def text(self) -> str:
        return self.name

    @property
    def bounds(self) -> Bounds:
        return self.low, self.high

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset([self])

    @property
    def size(self) -> Expr:
        return Expr((((self,), 1),))


@dataclass(frozen=True)
class SizeFunction:
    """A function that polynomials cannot express: `//` by a positive divisor, `min` or `max`."""

    function: str
    left: Size
    right: Size

    def __hash__(self) -> int:
        return hash(self.text)

    @cached_property
    def text(self) -> str:
        if self.function == "//":
            return f"({_as_factor(self.left)}//{_as_factor(self.right)})"
        return f"{self.function}({self.left}, {self.right})"

    @cached_property
    def bounds(self) -> Bounds:
        (left_low, left_high), (right_low, right_high) = bounds(self.left), bounds(self.right)
        if self.function == "//":
            divisors = max(right_low, 1), max(right_high, 1)
            return (
                min(_bound_quotient(left_low, divisor) for divisor in divisors),
                max(_bound_quotient(left_high, divisor) for divisor in divisors),
            )
        pick = min if self.function == "min" else max
        return pick(left_low, right_low), pick(left_high, right_high)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return symbols_of(self.left) | symbols_of(self.right)


Atom: TypeAlias = Symbol | SizeFunction
Monomial: TypeAlias = tuple[Atom, ...]


class Expr:
    """A sum of products of atoms, each with a non-zero integer coefficient.

    A load makes tens of thousands, and hashes each several times. So it has slots, and keeps what it has worked out.
    """

    __slots__ = ("_hash", "_symbols", "_text", "terms")

    def __init__(self, terms: tuple[tuple[Monomial, int], ...]) -> None:
        self.terms: Final = terms
        self._hash = hash(terms)
        self._text: str | None = None
        self._symbols: frozenset[Symbol] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process hashes names differently.
        return Expr, (self.terms,)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return type(other) is Expr and self._hash == other._hash and self.terms == other.terms

    def __repr__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        if self._text is None:
            text = ""
            for monomial, coefficient in self.terms:
                factors = [atom.text for atom in monomial]
                if abs(coefficient) != 1 or not factors:
                    factors.insert(0, str(abs(coefficient)))
                text += (" - " if coefficient < 0 else " + ") + "*".join(factors)
            self._text = text[3:] if text[1] == "+" else "-" + text[3:]
        return self._text

    @property
    def symbols(self) -> frozenset[Symbol]:
        if self._symbols is None:
            self._symbols = frozenset().union(*(atom.symbols for atom in self.atoms()))
        return self._symbols

    def atoms(self) -> Iterator[Atom]:
        return (atom for monomial, _ in self.terms for atom in monomial)

    def __add__(self, other: Size) -> Size:
        return self if other == 0 else _sum(self, other)

    def __mul__(self, other: Size) -> Size:
        return self if other == 1 else _product(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return _floor_divide(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return _floor_divide(other, self)

    def __mod__(self, other: Size) -> Size:
        return self - self // other * other

    def __rmod__(self, other: Size) -> Size:
        return other - other // self * self


Size: TypeAlias = int | Expr


_FRESH_NUMBERS = itertools.count()


def fresh_size(low: float = 0) -> Expr:
    """A size that depends on data, and so is unrelated to every other."""
    return Symbol(f"n{next(_FRESH_NUMBERS)}", low).size


def terms_of(size: Size) -> tuple[tuple[Monomial, int], ...]:
    if isinstance(size, Expr):
        return size.terms
    return (((), int(size)),) if size else ()


def from_terms(terms: Iterable[tuple[Monomial, int]]) -> Size:
    totals: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        totals[monomial] = totals.get(monomial, 0) + coefficient
    kept = [term for term in totals.items() if term[1]]
    if not kept or (len(kept) == 1 and not kept[0][0]):
        return totals.get((), 0)
    # Highest degree first: a monomial order, as long division needs.
    if len(kept) > 1:
        kept.sort(key=lambda term: (-len(term[0]), [atom.text for atom in term[0]]))
    return Expr(tuple(kept))


def symbols_of(size: Size) -> frozenset[Symbol]:
    return size.symbols if isinstance(size, Expr) else frozenset()


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def ceil_divide(size: Size, divisor: Size) -> Size:
    return (size + divisor - 1) // divisor


def minimum(a: Size, b: Size) -> Size:
    if proved_at_least(b, a):
        return a
    return b if proved_at_least(a, b) else _call("min", *sorted((a, b), key=str))


def maximum(a: Size, b: Size) -> Size:
    if proved_at_least(a, b):
        return a
    return b if proved_at_least(b, a) else _call("max", *sorted((a, b), key=str))


def is_zero(size: Size) -> Size:
    """1 or 0. Like `is_negative`, it clamps first, so that no int64 overflows."""
    sign = maximum(minimum(size, 1), -1)
    return 1 - maximum(sign, -sign)


def is_negative(size: Size) -> Size:
    """1 or 0."""
    return -maximum(minimum(size, 0), -1)


@_remembered
def proved_at_least(a: Size, b: Size) -> bool:
    """Tries intervals first, then again with divisions undone, which relates `x` to `2 * (x // 2)`."""
    difference = a - b
    if not isinstance(difference, Expr):
        return difference >= 0
    if bounds(difference)[0] >= 0:
        return True
    for monomial, factor in terms_of(difference):
        match monomial:
            case (SizeFunction("//", inner, int(divisor)),):
                # divisor * (inner // divisor) lies between inner - divisor + 1 and inner.
                others = difference - from_terms([(monomial, factor)])
                least = inner - (divisor - 1) if factor > 0 else inner
                return proved_at_least(others * divisor + least * factor, 1 - divisor)
    return False


@_remembered
def bounds(size: Size) -> Bounds:
    """An interval that holds every value of `size`. It may be wider than the true range."""
    total_low: float = 0
    total_high: float = 0
    for monomial, coefficient in terms_of(size):
        low: float = coefficient
        high: float = coefficient
        for atom in monomial:
            corners = [a * b if a and b else 0 for a in (low, high) for b in atom.bounds]
            low, high = min(corners), max(corners)
        total_low, total_high = total_low + low, total_high + high
    return total_low, total_high


def substitute(size: Size, values: Mapping[Symbol, Size]) -> Size:
    """`size` with some of its symbols replaced."""
    if not isinstance(size, Expr) or size.symbols.isdisjoint(values):
        return size
    total: Size = 0
    for monomial, coefficient in size.terms:
        total = total + coefficient * product(_substitute_atom(atom, values) for atom in monomial)
    return total


def evaluate(size: Size, values: Mapping[Symbol, int]) -> int:
    if not isinstance(size, Expr):
        return size
    total = 0
    for monomial, term in size.terms:
        for atom in monomial:
            if isinstance(atom, Symbol):
                term *= values[atom]
            else:
                term *= _ON_INTEGERS[atom.function](evaluate(atom.left, values), evaluate(atom.right, values))
        total += term
    return total


def likely_value(size: Size) -> int | None:
    """The value to tune for, if every symbol has one."""
    values = {symbol: symbol.likely for symbol in symbols_of(size) if symbol.likely is not None}
    return evaluate(size, values) if len(values) == len(symbols_of(size)) else None


def expected_values(size: Size) -> dict[Symbol, int]:
    """Of those symbols that a profile tells of, directly or not."""
    values = {symbol: symbol.expected if symbol.likely is None else symbol.likely for symbol in symbols_of(size)}
    return {symbol: value for symbol, value in values.items() if value is not None}


_ON_INTEGERS: dict[str, Callable[[int, int], int]] = {"//": lambda a, b: a // max(b, 1), "min": min, "max": max}


def stride_of(size: Size, symbol: Symbol) -> Size | None:
    """How much `size` grows when `symbol` grows by one, or None where that depends on `symbol`."""
    stride = []
    for monomial, coefficient in terms_of(size):
        others = tuple(atom for atom in monomial if symbol not in atom.symbols)
        if len(others) == len(monomial):
            continue
        if len(others) != len(monomial) - 1 or symbol not in monomial:
            return None
        stride.append((others, coefficient))
    return from_terms(stride)


@_remembered
def _sum(a: Expr, b: Size) -> Size:
    return from_terms((*a.terms, *terms_of(b)))


@_remembered
def _product(a: Expr, b: Size) -> Size:
    if not isinstance(b, Expr):
        return Expr(tuple([(monomial, factor * int(b)) for monomial, factor in a.terms])) if b else 0
    pairs = ((mine + theirs, x * y) for mine, x in a.terms for theirs, y in terms_of(b))
    return from_terms((tuple(sorted(atoms, key=_atom_order)), factor) for atoms, factor in pairs)


def _substitute_atom(atom: Atom, values: Mapping[Symbol, Size]) -> Size:
    if isinstance(atom, Symbol):
        return values.get(atom, atom.size)
    left, right = substitute(atom.left, values), substitute(atom.right, values)
    if atom.function == "//":
        # A divisor is zero only where a guard fails or the tensor is empty.
        return left // (right or 1)
    return minimum(left, right) if atom.function == "min" else maximum(left, right)


@_remembered
def _floor_divide(size: Size, divisor: Size) -> Size:
    if isinstance(divisor, Expr):
        quotient = _exact_quotient(size, divisor)
        return _call("//", size, divisor) if quotient is None else quotient
    if divisor < 0:
        return -size // -divisor
    whole = from_terms((monomial, factor // divisor) for monomial, factor in terms_of(size))
    rest = from_terms((monomial, factor % divisor) for monomial, factor in terms_of(size))
    return whole + (_divide_remainder(rest, divisor) if isinstance(rest, Expr) else 0)


def _divide_remainder(size: Expr, divisor: int) -> Size:
    """`size // divisor`, where every coefficient is positive and below the divisor."""
    low, high = bounds(size)
    if math.isfinite(low) and math.isfinite(high) and low // divisor == high // divisor:
        return int(low // divisor)
    common = math.gcd(divisor, *(factor for monomial, factor in size.terms if monomial))
    if common > 1:
        return from_terms((monomial, factor // common) for monomial, factor in size.terms) // (divisor // common)
    for monomial, factor in size.terms:
        match monomial, factor:
            case (SizeFunction("//", inner, int(inner_divisor)) as atom,), 1:
                # (a // b + c) // d is (a + b * c) // (b * d), so chains of strides stay flat.
                others = size - Expr((((atom,), 1),))
                return (inner + others * inner_divisor) // (inner_divisor * divisor)
    return _call("//", size, divisor)


def _exact_quotient(size: Size, divisor: Expr) -> Size | None:
    leading, leading_factor = divisor.terms[0]
    quotient: Size = 0
    while size != 0:
        monomial, factor = terms_of(size)[0]
        remaining = list(monomial)
        for atom in leading:
            if atom not in remaining:
                return None
            remaining.remove(atom)
        if factor % leading_factor:
            return None
        step = from_terms([(tuple(remaining), factor // leading_factor)])
        quotient, size = quotient + step, size - step * divisor
    return quotient


def _call(function: str, left: Size, right: Size) -> Expr:
    return Expr((((SizeFunction(function, left, right),), 1),))


def _atom_order(atom: Atom) -> str:
    return atom.text


def _as_factor(size: Size) -> str:
    (monomial, coefficient), *others = terms_of(size) or [((), 0)]
    single = not others and len(monomial) + (coefficient != 1) <= 1
    return str(size) if single else f"({size})"


def _bound_quotient(bound: float, divisor: float) -> float:
    if math.isinf(bound):
        return bound
    return -(bound < 0) if math.isinf(divisor) else bound // divisor
