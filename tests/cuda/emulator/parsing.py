"""Reads the text of a module with one kernel."""

import re
from typing import NamedTuple

import numpy as np

TYPES = {
    f"{letter}{8 * size}": np.dtype(f"{kind}{size}")
    for letter, kind in {"b": "u", "u": "u", "s": "i", "f": "f"}.items()
    for size in (1, 2, 4, 8)
    if (kind, size) != ("f", 1)
} | {"pred": np.dtype(bool), "tf32": np.dtype("u4"), "f16x2": np.dtype("u4")}

_ENTRY = re.compile(r"\.entry\s+([\w$]+)\s*\((.*?)\)(.*?)\{(.*)\}", re.S)
_STATEMENT = re.compile(r"[\s{}]*(?:([\w$]+):(?!:)|(?:@(!?)(\S+)\s+)?([\w.:]+)\s*([^;]*);)")
_OPERAND = re.compile(r"\{[^}]*\}|[^,\s][^,]*")


class Instruction(NamedTuple):
    """`cvt.rn.f32.s32` has the name "cvt", the modifier "rn" and two types. An operand in braces is a list."""

    name: str
    modifiers: frozenset[str]
    types: tuple[str, ...]
    operands: list
    text: str


class Module:
    """`body` holds labels and instructions. Only branches are guarded: their operands are label, predicate, sense."""

    def __init__(self, ptx):
        text = re.sub(r"//.*|^\s*\.pragma.*", "", ptx, flags=re.M)
        self.name, parameters, directives, body = _ENTRY.search(text).groups()
        found = re.findall(r"\.param\s+\.(\w+)[^,]*?([\w$]+)\s*(?:,|$)", parameters)
        self.parameters = {name: TYPES[type].itemsize for type, name in found}
        required = re.search(r"\.reqntid\s+(\d+)", directives)
        self.threads = required and int(required[1])
        # The offset of each variable in its space.
        self.variables = dict.fromkeys(re.findall(r"\.extern\s+\.shared[^;]*?([\w$]+)\[\]", text), 0)
        self.local_bytes = 0
        self.registers = {}
        self.body = []
        self._opcodes = {}
        for label, negated, guard, opcode, operands in _STATEMENT.findall(body):
            if label:
                self.body.append(label)
            elif opcode.startswith("."):
                self._declare(opcode, operands)
            else:
                self._add(opcode, operands.strip(), guard, not negated)

    def _declare(self, directive, rest):
        if directive == ".reg":
            type, names = rest.split(None, 1)
            dtype = TYPES["pred"] if type == ".pred" else np.dtype(f"u{TYPES[type[1:]].itemsize}")
            for name, count in re.findall(r"([%\w$]+)(?:<(\d+)>)?", names):
                members = [f"{name}{number}" for number in range(int(count))] if count else [name]
                self.registers |= dict.fromkeys(members, dtype)
        elif directive == ".local" and not self.local_bytes:
            name, count = re.search(r"\.b8\s+([\w$]+)\[(\d+)\]", rest).groups()
            self.variables[name], self.local_bytes = 0, int(count)
        else:
            raise NotImplementedError(f"the emulator does not know `{directive} {rest}`")

    def _add(self, opcode, rest, guard, sense):
        if opcode not in self._opcodes:
            name, *words = opcode.split(".")
            types = tuple(word for word in words if word in TYPES)
            self._opcodes[opcode] = name, frozenset(words) - set(types), types
        operands = [
            part[1:-1].replace(",", " ").split() if part[0] == "{" else part.strip() for part in _OPERAND.findall(rest)
        ]
        instruction = Instruction(*self._opcodes[opcode], operands, f"{opcode} {rest}")
        if not guard:
            self.body.append(instruction)
        elif instruction.name == "bra":
            self.body.append(instruction._replace(operands=[*operands, guard, sense]))
        else:
            after = f"after {len(self.body)}"
            self.body += [Instruction("bra", frozenset(), (), [after, guard, not sense], ""), instruction, after]
