"""Opens a model."""

import os
from collections.abc import Iterable

from oarlock.engine import cache
from oarlock.engine.engine import Engine
from oarlock.engine.options import Options, Shapes, check_options, check_threads
from oarlock.engine.placement import device_of, require_gpu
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
    shapes: Shapes | None = None,
    min_subgraph_size: int = 1,
    disabled_ops: Iterable[str] = (),
    float_ops: Iterable[str] = (),
) -> Engine:
    """Compiles a Paddle model, or takes it from the cache, for inputs of every size.

    Args:
        path: A folder that holds one model, the prefix of its files, its graph file, a `.tar` archive, or a
            repository on the Hugging Face Hub as `"hf:OWNER/NAME"`.
        threads: How many threads a run may use. By default, as many as the process has cores.
        backend: `"cpu"` for generated code, `"cuda"` for generated code on an NVIDIA GPU, `"tensorrt"` or `"onednn"`
            for those libraries, or `"reference"` for NumPy.
        precision: `"fp32"`; `"fp16"` for half precision (cpu, cuda, tensorrt); `"bf16"` for products in bfloat16
            (cpu, onednn); or `"tf32"` for products in TF32 (cuda).
        target: `"avx512"`, `"avx2"` or `"sse2"`. By default, the best that this CPU has.
        shapes: A `Profile` for any of the inputs, by name, or the path of a shape-range file. An input outside
            its profile is refused.
        min_subgraph_size: A segment of fewer of Paddle's operators is left to the next back end.
        disabled_ops: Operators to keep off the back end, by PIR or legacy name.
        float_ops: Operators to keep in float32 when the precision is a lower one.

    Raises:
        InputError: A profile does not fit the model's inputs.
        ModelError: A file is missing, damaged, or belongs to another model.
        UnsupportedError: The model's operators, or the options, are not supported, or backend `"cuda"` finds no
            GPU that it can use.
    """
    options = check_options(
        backend,
        precision,
        target,
        shapes=shapes,
        min_subgraph_size=min_subgraph_size,
        disabled_ops=disabled_ops,
        float_ops=float_ops,
    )
    thread_count = check_threads(threads)
    return load_source(ModelSource(path), options, thread_count)


def load_source(source: ModelSource, options: Options, threads: int) -> Engine:
    def compile_variant(example: Example | None) -> Plan:
        with terminal_progress() as progress:
            # A warm start does without the compiler.
            from oarlock.engine.backends import require_profiles
            from oarlock.engine.compiler import compile_program

            require_profiles(program := source.read(), options)
            return compile_program(program, options, example, progress)

    require_gpu(options)
    entry = cache.entry_path(source.digest, options) if options.backend in ("cpu", "cuda") else None
    plan = cache.read_entry(entry) if entry else None
    if plan is None:
        try:
            plan = compile_variant(None)
        except OperandError as error:
            raise ModelError(f"{source.path} is not a valid model: {error}") from error
        if entry:
            cache.write_entry(entry, plan)
    return Engine(plan, compile_variant, threads, device_of(options))
