"""Makes an engine from a program that is in memory."""

from typing import Any

from oarlock.engine.backends import require_profiles
from oarlock.engine.compiler import compile_program
from oarlock.engine.engine import Engine
from oarlock.engine.options import check_options, check_threads
from oarlock.engine.placement import device_of, require_gpu
from oarlock.ir import Graph


def engine_for(program: Graph, *, threads: int | None = None, **choices: Any) -> Engine:
    """Takes the options of `load`. The inputs need distinct names.

    The engine keeps `program` for its variants, so it must not change afterwards.
    """
    options, thread_count = check_options(**choices), check_threads(threads)
    require_gpu(options)
    require_profiles(program, options)
    plan = compile_program(program, options)
    return Engine(plan, lambda example: compile_program(program, options, example), thread_count, device_of(options))
