"""Makes an engine from a program that is in memory."""

from oarlock.engine.compiler import compile_program
from oarlock.engine.engine import Engine
from oarlock.engine.options import check_options, check_threads
from oarlock.ir import Graph


def engine_for(program: Graph, *, backend: str = "cpu", threads: int | None = None) -> Engine:
    """The engine keeps `program` for its variants, so it must not change afterwards. Inputs need distinct names."""
    options, thread_count = check_options(backend), check_threads(threads)
    return Engine(
        compile_program(program, options), lambda example: compile_program(program, options, example), thread_count
    )
