"""The instructions that compute a register from registers of the same thread."""

import operator

import numpy as np

from tests.cuda.emulator.conversions import conversion
from tests.cuda.emulator.memory import REGION_BITS, WINDOWS
from tests.cuda.emulator.operands import allow
from tests.cuda.emulator.parsing import TYPES

_PREDICATE, _U32, _U64 = TYPES["pred"], TYPES["u32"], TYPES["u64"]
_WIDER_FLOAT = {2: np.float64, 4: np.float64, 8: np.longdouble}


def _fma(a, b, c):
    return (np.multiply(a, b, dtype=_WIDER_FLOAT[a.itemsize]) + c).astype(a.dtype)


def _extreme(pick, negative_zero_wins):
    """NumPy leaves the choice between the two zeros open."""
    return lambda a, b: np.where(a == b, np.where(np.signbit(a) == negative_zero_wins, a, b), pick(a, b))


def _wider(dtype):
    return np.dtype(f"{dtype.kind}{2 * dtype.itemsize}")


def _high_half(a, b):
    if a.itemsize < 8:
        return (np.multiply(a, b, dtype=_wider(a.dtype)) >> 8 * a.itemsize).astype(a.dtype)
    return (a.astype(object) * b.astype(object) >> 64).astype(a.dtype)


def _amount(x, bits):
    return np.minimum(bits, 8 * x.itemsize).astype(x.dtype)


def _extract_field(x, start, length):
    width = 8 * x.itemsize
    start = np.minimum(start & 0xFF, width)
    end = np.minimum(start + (length & 0xFF), width)
    field = x << _amount(x, width - end) >> _amount(x, width - end + start)
    return np.where(length & 0xFF == 0, 0, field)


def _insert_field(field, x, start, length):
    start = _amount(x, start & 0xFF)
    mask = ((1 << _amount(x, length & 0xFF)) - 1) << start
    return x & ~mask | field << start & mask


def _joined(low, high):
    return high.astype(_U64) << 32 | low


def _permute(a, b, selectors):
    source, result = _joined(a, b), 0
    for position in range(4):
        selector = selectors >> 4 * position
        byte = (source >> (selector & 7) * 8).astype(_U32) & 0xFF
        result = result | np.where(selector & 8, (byte >> 7) * 0xFF, byte) << 8 * position
    return result


def _leading_zeros(x):
    for distance in (1, 2, 4, 8, 16, 32):
        x = x | x >> distance
    return np.bitwise_count(~x).astype(_U32)


_FLOAT = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "fma": _fma,
    "mad": _fma,
    "neg": np.negative,
    "abs": np.abs,
    "min": _extreme(np.fmin, True),
    "max": _extreme(np.fmax, False),
    "copysign": lambda sign, x: np.copysign(x, sign),
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "rcp": np.reciprocal,
    "ex2": np.exp2,
    "lg2": np.log2,
    "tanh": np.tanh,
}
_PASSING_NAN = {"min": _extreme(np.minimum, True), "max": _extreme(np.maximum, False)}
_INTEGER = {
    "add": np.add,
    "sub": np.subtract,
    "div": lambda a, b: (a - np.fmod(a, b)) // b,
    "rem": np.fmod,
    "neg": np.negative,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "prmt": _permute,
}
# These take counts of bits after so many operands of their own type.
_WITH_COUNTS = {
    "shl": (lambda x, bits: x << _amount(x, bits), 1),
    "shr": (lambda x, bits: x >> _amount(x, bits), 1),
    "bfe": (_extract_field, 1),
    "bfi": (_insert_field, 2),
}
_COUNTING = {"clz": _leading_zeros, "popc": lambda x: np.bitwise_count(x).astype(_U32)}
_RELATIONS = {name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")} | {
    "ne": lambda a, b: (a < b) | (a > b),
    "lo": operator.lt,
    "ls": operator.le,
    "hi": operator.gt,
    "hs": operator.ge,
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": operator.ne,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: (a == a) & (b == b),
    "nan": lambda a, b: (a != a) | (b != b),
}


def compile_arithmetic(instruction, operands):
    destination, *sources = instruction.operands or [None]
    if instruction.name == "mov" and isinstance(destination, list):
        return _unpack(instruction, operands)
    if instruction.name == "mov" and isinstance(sources[0], list):
        sources = sources[0]
    function, result, types = _signature(instruction._replace(modifiers=instruction.modifiers - {"ftz"}), len(sources))
    reader, writer = operands.reader, operands.writer
    if "ftz" in instruction.modifiers:
        reader, writer = operands.flushing_reader, operands.flushing_writer
    readers = [reader(source, type) for source, type in zip(sources, types, strict=True)]
    write = writer(destination, result)
    match readers:
        case [a]:
            return lambda batch, r: write(r, function(a(r)))
        case [a, b]:
            return lambda batch, r: write(r, function(a(r), b(r)))
    return lambda batch, r: write(r, function(*[read(r) for read in readers]))


def _signature(instruction, count):
    """The function, the type of its result, and those of its operands."""
    name, modifiers, types = instruction[:3]
    if name == "cvt":
        return conversion(instruction)
    if len(types) != 1 or types[0] == "f16x2":
        raise NotImplementedError(f"the emulator does not know `{instruction.text}`")
    type = TYPES[types[0]]
    if name == "setp":
        allow(instruction, *_RELATIONS)
        return _RELATIONS[min(modifiers)], _PREDICATE, [type] * 2
    if name == "cvta":
        allow(instruction, "to", "global", *WINDOWS)
        start = sum(WINDOWS.get(modifier, 0) for modifier in modifiers) << REGION_BITS
        return (lambda x: x - start) if "to" in modifiers else (lambda x: x + start), type, [type]
    if type.kind == "f" and name in _FLOAT:
        allow(instruction, "rn", "approx", "full", "NaN")
        return (_PASSING_NAN if "NaN" in modifiers else _FLOAT)[name], type, [type] * count
    if name in ("mul", "mad"):
        allow(instruction, "lo", "hi", "wide")
        result = _wider(type) if "wide" in modifiers else type
        product = _high_half if "hi" in modifiers else lambda a, b: np.multiply(a, b, dtype=result)
        return product if name == "mul" else lambda a, b, c: product(a, b) + c, result, [type, type, result][:count]
    if name == "shf":
        allow(instruction, "l", "r", "wrap", "clamp")
        return lambda *values: _funnel_shift(*values, modifiers), type, [type] * 3
    allow(instruction)
    if name == "mov" and count > 1:
        return lambda *parts: np.stack(np.broadcast_arrays(*parts), 1).view(type)[:, 0], type, _parts(type, count)
    if name == "mov":
        return lambda x: x, type, [type]
    if name == "selp":
        return lambda a, b, condition: np.where(condition, a, b), type, [type, type, _PREDICATE]
    if name in _WITH_COUNTS:
        function, own = _WITH_COUNTS[name]
        return function, type, [type] * own + [_U32] * (count - own)
    if name in _COUNTING:
        return _COUNTING[name], _U32, [type]
    if name in _INTEGER:
        return _INTEGER[name], type, [type] * count
    raise NotImplementedError(f"the emulator does not know `{instruction.text}`")


def _funnel_shift(low, high, bits, modifiers):
    bits = bits & 31 if "wrap" in modifiers else np.minimum(bits, 32)
    return (_joined(low, high) >> (32 - bits if "l" in modifiers else bits)).astype(_U32)


def _parts(type, count):
    return [np.dtype(f"u{type.itemsize // count}")] * count


def _unpack(instruction, operands):
    (destinations, source), type = instruction.operands, TYPES[instruction.types[0]]
    read, part = operands.reader(source, type), _parts(type, len(destinations))[0]
    writers = [operands.writer(name, part) for name in destinations]

    def unpack(batch, registers):
        whole = read(registers)
        for position, write in enumerate(writers):
            write(registers, (whole >> 8 * part.itemsize * position).astype(part))

    return unpack
