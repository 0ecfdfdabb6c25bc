"""What tells Paddle how to label, place and tune a program. None of it changes a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

from oarlock.errors import ArgumentTypeError
from oarlock.paddle.core.places import CPU, Place, as_place
from oarlock.paddle.static.program import Program


class BuildStrategy(SimpleNamespace):
    """Switches for Paddle's own passes."""


def CompiledProgram(program_or_graph: Program, build_strategy: BuildStrategy | None = None) -> Program:
    """Every program is compiled when it first runs."""
    if not isinstance(program_or_graph, Program):
        raise ArgumentTypeError(f"CompiledProgram takes a Program, not {type(program_or_graph).__name__}")
    return program_or_graph


def cpu_places(device_count: int | None = None) -> list[Place]:
    return [CPU] * (1 if device_count is None else device_count)


@contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    yield


@contextmanager
def device_guard(device: str | None = None) -> Iterator[None]:
    as_place(device)
    yield
