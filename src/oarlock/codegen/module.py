"""A set of generated functions. It is handed to LLVM in pieces, so that those compile while the rest is written."""

from collections.abc import Sequence

from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.targets import Target
from oarlock.codegen.types import I64


class Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.pending_lines = 0
        self._declarations: dict[str, None] = {}
        self._definitions: list[str] = []
        # Those by which later pieces will know the functions of this one.
        self._prototypes: list[str] = []
        self._names_by_body: dict[str, str] = {}
        self._tables = 0

    def define(self, name: str, function: Function, *, exported: bool = False, optimized: bool = True) -> None:
        """Long straight-line code that runs once a call compiles far sooner when it is not `optimized`."""
        self._declarations |= function.emitter.declarations
        body = function.emitter.text()
        head = f"dso_local {'' if exported else 'hidden'} {function.result or 'void'} @{name}"
        head += f"({', '.join(map(str, function.parameters))}) #0{'' if optimized else ' noinline optnone'}"
        self._prototypes.append(f"declare {head}")
        self._definitions.append(f"define {head} {{\n{body}\n{'unreachable' if function.result else 'ret void'}\n}}")
        self.pending_lines += body.count("\n")

    def define_once(self, stem: str, function: Function) -> str:
        """Returns the function's name, which is that of an earlier one if their code is the same."""
        body = function.emitter.text()
        if body not in self._names_by_body:
            self._names_by_body[body] = f"{stem}_{self.target.name}_{len(self._names_by_body)}"
            self.define(self._names_by_body[body], function)
        return self._names_by_body[body]

    def table(self, reader: Function, words: Sequence[int]) -> Pointer:
        """Constant words, kept with the code of the current piece."""
        self._tables += 1
        name, content = f"table{self._tables}", ", ".join(f"i64 {word}" for word in words)
        self._definitions.append(f"@{name} = private unnamed_addr constant [{len(words)} x i64] [{content}]")
        return Pointer(reader.symbol(name), I64, read_only=True)

    def take_piece(self) -> str:
        """The text of what has been defined since the last piece."""
        width = 32 * self.target.lanes
        attributes = f'nounwind "no-builtins" "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}"'
        text = "\n".join([*self._declarations, *self._definitions, f"attributes #0 = {{ {attributes} }}"])
        self._declarations |= dict.fromkeys(self._prototypes)
        self._definitions, self._prototypes, self.pending_lines = [], [], 0
        return text
