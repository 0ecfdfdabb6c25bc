"""A set of generated functions. It is handed to LLVM in pieces, so that those compile while the rest is written."""

from collections.abc import Sequence

from oarlock.codegen.code import Code
from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.targets import Target
from oarlock.codegen.types import BYTE, I64, Type


class Module:
    def __init__(self, target: Target, *, in_one_piece: bool = False) -> None:
        """In one piece, its functions can be local to their object."""
        self.target = target
        self.pending_lines = 0
        self._in_one_piece = in_one_piece
        self._linkage = "internal" if in_one_piece else "dso_local hidden"
        self._declarations: dict[str, None] = {}
        self._definitions: list[str] = []
        # Those by which later pieces will know the functions of this one.
        self._prototypes: list[str] = []
        # By their prototypes.
        self._unoptimized: dict[str, str] = {}
        self._names: dict[Code, str] = {}
        self._routines: set[str] = set()
        self._tables = 0
        for name, machine_code in target.platform.support_code.items():
            self.define_raw(name, machine_code)

    def function(self, parameters: Sequence[Type], result: Type | None = None) -> Function:
        """An empty one, which may use the instructions of the target's architecture."""
        return Function(self.target.architecture, parameters, result)

    def define(
        self, name: str, function: Function, *, exported: bool = False, optimized: bool = True, portable: bool = False
    ) -> None:
        """Long straight-line code that runs once a call compiles far sooner when it is not `optimized`.

        Such code cannot read a table or a string. A `portable` function runs on every CPU of the target's architecture.
        """
        self._add(name, function.code(), exported, optimized, portable)

    def define_once(self, stem: str, code: Code) -> str:
        """Returns the function's name, which is that of an earlier one if their code is the same."""
        if code not in self._names:
            self._names[code] = f"{stem}_{self.target.name}_{len(self._names)}"
            self._add(self._names[code], code)
        return self._names[code]

    def define_raw(self, name: str, machine_code: bytes) -> None:
        """For an instruction that LLVM has no name for. Inline assembly would work only on the target's own kind."""
        prologue = f"prologue {_byte_array(machine_code)}"
        self._definitions.append(f"define {self._linkage} void @{name}() naked #1 {prologue} {{ unreachable }}")

    def table(self, reader: Function, words: Sequence[int]) -> Pointer:
        """Constant words, kept with the code of the current piece."""
        content = ", ".join(f"i64 {word}" for word in words)
        return Pointer(reader.symbol(self._constant(f"[{len(words)} x i64] [{content}]")), I64, read_only=True)

    def string(self, reader: Function, content: bytes) -> Pointer:
        """Constant bytes, with a zero after them."""
        return Pointer(reader.symbol(self._constant(_byte_array(content + b"\0"))), BYTE, read_only=True)

    def take_piece(self) -> str:
        """The text of what has been defined since the last piece."""
        text = self._text([*self._declarations, *self._unoptimized, *self._definitions])
        self._declarations |= dict.fromkeys(self._prototypes)
        self._definitions, self._prototypes, self.pending_lines = [], [], 0
        return text

    def unoptimized_piece(self) -> str:
        """It follows the last of the others."""
        return self._text([*self._declarations, *self._unoptimized.values()])

    def _text(self, lines: Sequence[str]) -> str:
        width, common = 32 * self.target.lanes, f'nounwind "no-builtins" {self.target.platform.function_attributes}'
        oldest_cpu = self.target.architecture.oldest_cpu
        attributes = [
            f'attributes #0 = {{ {common} "min-legal-vector-width"="{width}" "prefer-vector-width"="{width}" }}',
            f'attributes #1 = {{ {common} "target-cpu"="{oldest_cpu}" "target-features"="" }}',
        ]
        return "\n".join([*lines, *attributes])

    def _add(
        self, name: str, code: Code, exported: bool = False, optimized: bool = True, portable: bool = False
    ) -> None:
        for routine in code.routines:
            if routine.name not in self._routines:
                self._routines.add(routine.name)
                self._add(routine.name, routine.code)
        self._declarations |= dict.fromkeys(code.declarations)
        head = f"{'dso_local' if exported else self._linkage} {code.result or 'void'} @{name}"
        head += f"({code.parameters}) #{int(portable)}"
        head += "" if optimized else " noinline optnone"
        definition = f"define {head} {{\n{code.body}\n{'unreachable' if code.result else 'ret void'}\n}}"
        if not optimized and not self._in_one_piece:
            self._unoptimized[f"declare {head}"] = definition
            return
        self._prototypes.append(f"declare {head}")
        self._definitions.append(definition)
        self.pending_lines += code.body.count("\n")

    def _constant(self, value: str) -> str:
        self._tables += 1
        self._definitions.append(f"@table{self._tables} = private unnamed_addr constant {value}")
        return f"table{self._tables}"


def _byte_array(content: bytes) -> str:
    escaped = "".join(f"\\{byte:02X}" for byte in content)
    return f'[{len(content)} x i8] c"{escaped}"'
