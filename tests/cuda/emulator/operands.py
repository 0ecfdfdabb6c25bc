"""Turns operands into functions that read and write registers.

A register is an array with one element for each thread, or a single one for all. It is replaced, never changed.
"""

import numpy as np

SPECIAL_REGISTERS = dict.fromkeys(["%tid.x", "%ntid.x", "%ctaid.x", "%nctaid.x", "%laneid"], np.dtype("u4"))
_LEAST_NORMAL = np.finfo(np.float32).tiny


class Operands:
    def __init__(self, module):
        self.module = module
        self.types = module.registers | SPECIAL_REGISTERS
        self.start_stretch()

    def start_stretch(self):
        # What the instructions from here on read before they write it, and what they write.
        self.needed, self.written = set(), set()
        self._free_of_denormals = set()

    def unset(self, name):
        """All ones, like fresh memory."""
        return ~np.zeros(1, self.types[name])

    def reader(self, name, dtype):
        """A register that is wider than the type gives its low bits."""
        if name not in self.types:
            if name.startswith("!"):
                opposite = self.reader(name[1:], dtype)
                return lambda registers: ~opposite(registers)
            constant = self._constant(name, dtype)
            return lambda registers: constant
        if name not in self.written:
            self.needed.add(name)
        held = self.types[name]
        if held.itemsize > dtype.itemsize:
            low = np.dtype(f"u{dtype.itemsize}")
            return lambda registers: registers[name].astype(low).view(dtype)
        if held.itemsize < dtype.itemsize:
            raise TypeError(f"{name} is too narrow for {dtype}")
        if held == dtype:
            return lambda registers: registers[name]
        return lambda registers: registers[name].view(dtype)

    def writer(self, name, dtype):
        """Ask for it after the instruction's readers. A wider register is filled by the type's sign."""
        if name == "_":
            return lambda registers, value: None
        self.written.add(name)
        self._free_of_denormals.discard(name)
        held = self.types[name]
        if held.itemsize < dtype.itemsize:
            raise TypeError(f"{name} is too narrow for {dtype}")
        whole = np.dtype(f"u{dtype.itemsize}") if dtype.kind == "f" else dtype

        def widen(registers, value):
            registers[name] = value.view(whole).astype(held)

        def assign(registers, value):
            registers[name] = value if value.dtype is held else value.view(held)

        return widen if held.itemsize > dtype.itemsize else assign

    def flushing_reader(self, name, dtype):
        """For an instruction that takes denormal float32 numbers as zeros."""
        read = self.reader(name, dtype)
        if dtype != np.float32 or name in self._free_of_denormals:
            return read
        if name not in self.types:
            constant = _flushed(read(None))
            return lambda registers: constant
        return lambda registers: _flushed(read(registers))

    def flushing_writer(self, name, dtype):
        write = self.writer(name, dtype)
        if dtype != np.float32:
            return write
        self._free_of_denormals.add(name)
        return lambda registers, value: write(registers, _flushed(value))

    def address(self, operand):
        """Reads `[base+offset]`, which wraps at the width of its register."""
        base, _, offset = operand.strip("[] ").partition("+")
        dtype = self.types.get(base.strip(), np.dtype("u8"))
        read = self.reader(base.strip(), dtype)
        if not offset:
            return read
        step = self._constant(offset.strip(), dtype)
        return lambda registers: read(registers) + step

    def _constant(self, text, dtype):
        if text in self.module.variables:
            number = self.module.variables[text]
        elif text[:2].lower() in ("0f", "0d"):
            number = int(text[2:], 16)
            if dtype.kind == "f":
                size = (len(text) - 2) // 2
                return np.array([number], f"u{size}").view(f"f{size}").astype(dtype)
        else:
            number = int(text.rstrip("U"), 0)
        if dtype.kind == "b":
            return np.array([number != 0])
        return np.array([number % (1 << 8 * dtype.itemsize)], f"u{dtype.itemsize}").view(dtype)


def _flushed(x):
    return x * (abs(x) >= _LEAST_NORMAL)


def listed(operand):
    return operand if isinstance(operand, list) else [operand]


def allow(instruction, *modifiers):
    if not instruction.modifiers <= set(modifiers):
        raise NotImplementedError(f"the emulator does not know `{instruction.text}`")
