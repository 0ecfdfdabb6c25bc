"""Gets a model's plan from the cache or from the compiler."""

from oarlock.engine import cache
from oarlock.engine.options import Options
from oarlock.engine.plan import Plan
from oarlock.engine.progress import terminal_progress
from oarlock.engine.routine import Example
from oarlock.engine.source import ModelSource
from oarlock.errors import ModelError, OperandError

# The back ends whose plans are kept, in the cache and in engine files.
KEPT_BACKENDS = ("cpu", "cuda")


def plan_for(source: ModelSource, options: Options) -> Plan:
    entry = cache.entry_path(source.digest, options) if options.backend in KEPT_BACKENDS else None
    plan: Plan | None = cache.read_entry(entry) if entry else None
    if plan is None:
        try:
            plan = compile_source(source, options, None)
        except OperandError as error:
            raise ModelError(f"{source.path} is not a valid model: {error}") from error
        if entry:
            cache.write_entry(entry, plan)
    return plan


def compile_source(source: ModelSource, options: Options, example: Example | None) -> Plan:
    with terminal_progress() as progress:
        # A warm start does without the compiler.
        from oarlock.engine.backends import require_profiles
        from oarlock.engine.compiler import compile_program

        require_profiles(program := source.read(), options)
        return compile_program(program, options, example, progress)
