"""Finished functions, which any module can take."""

from typing import NamedTuple

import xxhash

from oarlock.codegen.types import Type


class Code(NamedTuple):
    """A function that has no name yet."""

    result: Type | None
    parameters: str
    declarations: tuple[str, ...]
    body: str
    routines: tuple["Routine", ...]


class Routine(NamedTuple):
    """A function that kernels share. Its name follows from its code, so theirs is the same in every module."""

    name: str
    code: Code

    @staticmethod
    def of(stem: str, code: Code) -> "Routine":
        return Routine(f"{stem}_{xxhash.xxh3_64_hexdigest((code.parameters + code.body).encode())}", code)
