"""Facts about sizes that could not be proved while compiling, and so are checked before each run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from oarlock.ir.sizes import Size, Symbol, evaluate, proved_at_least, symbols_of


@dataclass(frozen=True)
class Condition:
    left: Size
    relation: Literal["==", ">="]
    right: Size

    def __str__(self) -> str:
        return f"{self.left} {self.relation} {self.right}"

    @property
    def symbols(self) -> frozenset[Symbol]:
        return symbols_of(self.left - self.right)

    def decide(self) -> bool | None:
        """True or False where that is so for every size, else None."""
        left, right = self.left, self.right
        if left == right:
            return True
        if proved_at_least(right, left + 1):
            return False
        if self.relation == ">=":
            return True if proved_at_least(left, right) else None
        return False if proved_at_least(left, right + 1) else None

    def holds(self, values: Mapping[Symbol, int]) -> bool:
        left, right = evaluate(self.left, values), evaluate(self.right, values)
        return left == right if self.relation == "==" else left >= right


@dataclass(frozen=True)
class Guard:
    """A condition that the graph relies on.

    Where it fails but one of the `alternatives` holds, the input is valid and needs another variant of the
    graph.
    """

    condition: Condition
    rule: str
    origin: str
    alternatives: tuple[Condition, ...] = ()
