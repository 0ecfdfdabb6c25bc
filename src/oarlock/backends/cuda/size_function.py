"""Evaluates many sizes at once, as one Python function in which each distinct part appears once."""

from collections.abc import Callable, Sequence

from oarlock.ir import Expr, Size, Symbol
from oarlock.ir.sizes import Atom, Call

_FORMULAS = {
    "//": "{0} // ({1} if {1} > 1 else 1)",
    "min": "{0} if {0} < {1} else {1}",
    "max": "{0} if {0} > {1} else {1}",
}


def size_function(symbols: Sequence[Symbol], lists: Sequence[Sequence[Size]]) -> Callable[..., list[list[int]]]:
    """It takes the symbols' values, and gives those of each list. Only numbers and made-up names enter its source."""
    names: dict[Size | Atom, str] = {symbol: f"v{number}" for number, symbol in enumerate(symbols)}
    lines = [f"def evaluate({', '.join(names.values())}):"]

    def name_of(part: Size | Atom) -> str:
        if not isinstance(part, Expr | Symbol | Call):
            return str(int(part))
        if part not in names:
            if isinstance(part, Expr):
                terms = [atoms if atoms and factor == 1 else (factor, *atoms) for atoms, factor in part.terms]
                formula = " + ".join("*".join(map(name_of, term)) for term in terms)
            else:
                assert isinstance(part, Call), f"{part} has no value"
                formula = _FORMULAS[part.function].format(name_of(part.left), name_of(part.right))
            names[part] = f"v{len(names)}"
            lines.append(f"{names[part]} = {formula}")
        return names[part]

    results = ", ".join(f"[{', '.join(map(name_of, sizes))}]" for sizes in lists)
    scope: dict[str, Callable[..., list[list[int]]]] = {}
    exec("\n ".join([*lines, f"return [{results}]"]), scope)
    return scope["evaluate"]
