"""Reads the target of a C library: a triple, an instruction set and its extensions, joined by plus signs."""

import re
from dataclasses import replace

from oarlock.codegen.targets import TARGETS, Target, forms_of, select_target
from oarlock.errors import UnsupportedError

# The spellings of each triple, and the instruction set that it has unless another is named.
_TRIPLES = {
    "x86_64-unknown-linux-gnu": (r"x86_64(-unknown|-pc)?-linux(-gnu)?", "avx2"),
    "aarch64-unknown-linux-gnu": (r"(aarch64|arm64)(-unknown|-none)?-linux(-gnu)?", "neon"),
    "aarch64-unknown-linux-android": (r"(aarch64|arm64)(-unknown|-none)?-linux-android\d*", "neon"),
}


def library_target(text: str) -> Target:
    """Only `host` depends on this CPU."""
    if text == "host":
        return select_target(None)
    first, *rest = text.lower().split("+")
    triple = next((triple for triple, (spellings, _) in _TRIPLES.items() if re.fullmatch(spellings, first)), None)
    if triple:
        name = rest.pop(0) if rest and rest[0] in TARGETS else _TRIPLES[triple][1]
    elif first in TARGETS:
        name, triple = first, TARGETS[first].triple
    else:
        triples = ", ".join(triple.replace("-unknown", "") for triple in _TRIPLES)
        raise UnsupportedError(f"target {text!r} is not one of host, {triples}, {', '.join(TARGETS)}")
    fullest = forms_of(name)[-1]
    target = replace(fullest, triple=triple, extensions=tuple(each for each in fullest.extensions if each in rest))
    if target.is_arm != fullest.is_arm:
        raise UnsupportedError(f"target {text!r}: {first} has no {name}")
    if unknown := [each for each in rest if each not in target.extensions]:
        offered = f"only {' and '.join(fullest.extensions)}" if fullest.extensions else "none"
        raise UnsupportedError(f"target {text!r}: {unknown[0]!r} is no extension of {name}, which has {offered}")
    return target


def spell_target(target: Target) -> str:
    return "+".join([target.triple.replace("-unknown", ""), target.name, *target.extensions])
