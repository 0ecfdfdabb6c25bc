"""Opens a model."""

import os

from oarlock.engine import cache
from oarlock.engine.engine import Engine
from oarlock.engine.options import Options, check_options, check_threads
from oarlock.engine.plan import Plan
from oarlock.engine.progress import terminal_progress
from oarlock.engine.routine import Example
from oarlock.engine.source import ModelSource
from oarlock.errors import ModelError, OperandError


def load(
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    backend: str = "cpu",
    precision: str = "fp32",
    target: str | None = None,
) -> Engine:
    """Compiles a Paddle model, or takes it from the cache, for inputs of every size.

    Args:
        path: A folder that holds one model, the prefix of its files, its graph file, a `.tar` archive, or a
            repository on the Hugging Face Hub as `"hf:OWNER/NAME"`.
        threads: How many threads a run may use. By default, as many as the process has cores.
        backend: `"cpu"` for generated code, or `"reference"` for NumPy.
        precision: `"fp32"`.
        target: `"avx512"`, `"avx2"` or `"sse2"`. By default, the best that this CPU has.

    Raises:
        ModelError: A file is missing, damaged, or belongs to another model.
        UnsupportedError: The model's operators, or the options, are not supported.
    """
    options, thread_count = check_options(backend, precision, target), check_threads(threads)
    return load_source(ModelSource(path), options, thread_count)


def load_source(source: ModelSource, options: Options, threads: int) -> Engine:
    def compile_variant(example: Example | None) -> Plan:
        with terminal_progress() as progress:
            from oarlock.engine.compiler import compile_program  # A warm start does without the compiler.

            return compile_program(source.read(), options, example, progress)

    entry = cache.entry_path(source.digest, options) if options.target else None
    plan = cache.read_entry(entry) if entry else None
    if plan is None:
        try:
            plan = compile_variant(None)
        except OperandError as error:
            raise ModelError(f"{source.path} is not a valid model: {error}") from error
        if entry:
            cache.write_entry(entry, plan)
    return Engine(plan, compile_variant, threads)
