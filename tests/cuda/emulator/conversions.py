"""The `cvt` instruction."""

import numpy as np

from tests.cuda.emulator.operands import allow
from tests.cuda.emulator.parsing import TYPES

_TO_WHOLE = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
TF32_BITS = np.uint32(0xFFFFE000)


def conversion(instruction):
    """The function, the type of its result, and those of its operands."""
    new, old = (TYPES[name] for name in instruction.types)
    modifiers = instruction.modifiers
    if instruction.types[0] == "tf32":
        allow(instruction, "rna")
        return _to_tf32, new, [old]
    if instruction.types[0] == "f16x2":
        allow(instruction, "rn")
        return lambda high, low: _half_bits(high) << 16 | _half_bits(low), new, [old, old]
    if old.kind == "f" and modifiers & set(_TO_WHOLE):
        allow(instruction, *_TO_WHOLE)
        whole = _TO_WHOLE[min(modifiers)]
        return (whole if new.kind == "f" else lambda x: _to_integer(whole(x), new)), new, [old]
    if new.kind == "f" and modifiers & {"rz", "rm", "rp"}:
        allow(instruction, "rz", "rm", "rp")
        return lambda x: _directed(x, new, min(modifiers)), new, [old]
    allow(instruction, "rn", "sat")
    if "sat" not in modifiers:
        return lambda x: x.astype(new), new, [old]
    if new.kind == "f":
        return lambda x: np.fmin(np.fmax(x.astype(new), 0), 1), new, [old]
    low, high = max(np.iinfo(new).min, np.iinfo(old).min), min(np.iinfo(new).max, np.iinfo(old).max)
    return lambda x: np.clip(x, low, high).astype(new), new, [old]


def _half_bits(x):
    return x.astype(np.float16).view(np.uint16).astype(np.uint32)


def _to_tf32(x):
    bits = x.view(np.uint32)
    return np.where(np.isnan(x), 0x7FFFFFFF, bits + 0x1000) & TF32_BITS


def _to_integer(x, new):
    limits, wide = np.iinfo(new), x.astype(np.float64)
    result = np.where(wide >= limits.max, limits.max, np.maximum(wide, limits.min).astype(new))
    top_bit = new.type(1) << new.type(limits.bits - 1)
    return np.where(np.isnan(x), top_bit if 8 in (x.itemsize, new.itemsize) else 0, result)


def _directed(x, new, mode):
    nearest, exact = x.astype(new), x.astype(np.longdouble)
    overshot = {"rz": abs(nearest) > abs(exact), "rm": nearest > exact, "rp": nearest < exact}[mode]
    return np.where(overshot, np.nextafter(nearest, new.type({"rz": 0, "rm": -np.inf, "rp": np.inf}[mode])), nearest)
