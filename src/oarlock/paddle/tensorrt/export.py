"""Builds a saved model's TensorRT plans, and saves the model again with the settings that they were built from."""

import enum
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oarlock.errors import InputError, OperandError, StateError, UnsupportedError
from oarlock.formats.files import WEIGHTS_SUFFIX, find_model
from oarlock.ir import Array, Value
from oarlock.ir.types import is_integer
from oarlock.options.options import default_threads
from oarlock.options.profile import Profile, Range
from oarlock.options.tensorrt import TensorRTSettings
from oarlock.paddle.inference.gpu_switches import GpuRequest, as_names
from oarlock.paddle.inference.tensorrt_loading import deciding_inputs, load_on_tensorrt, outline_of
from oarlock.paddle.inference.tensorrt_settings import with_settings
from oarlock.paddle.static.files import load_inference_model, replace_files
from oarlock.store.source import ModelSource

_Path = str | os.PathLike[str]


class PrecisionMode(enum.Enum):
    FP32 = "FP32"
    FP16 = "FP16"
    BF16 = "BF16"
    INT8 = "INT8"


@dataclass(eq=False)
class Input:
    """One input of a model: samples of it, usually the smallest, the usual and the largest, or three shapes."""

    warmup_data: Sequence[Array] | None = None
    min_input_shape: Sequence[int] | None = None
    max_input_shape: Sequence[int] | None = None
    optim_input_shape: Sequence[int] | None = None
    input_data_type: str | None = "float32"
    input_range: tuple[float, float] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if len(self._shapes()) != (3 if self.warmup_data is None else 0):
            raise OperandError("an Input takes either warmup_data, or all of the min, optim and max shapes")

    def generate_input_data(self) -> tuple[Array, ...]:
        """Random arrays of the min, optim and max shapes."""
        if self.warmup_data is not None:
            raise StateError("an Input with warmup_data generates no data")
        dtype = np.dtype(self.input_data_type or "float32")
        low, high = self.input_range or ((1, 10) if is_integer(dtype) else (0, 1))
        draws = (np.random.default_rng().uniform(low, high, shape) for shape in self._shapes())
        return tuple((np.floor(draw) if is_integer(dtype) else draw).astype(dtype) for draw in draws)

    def _shapes(self) -> list[Sequence[int]]:
        shapes = self.min_input_shape, self.optim_input_shape, self.max_input_shape
        return [shape for shape in shapes if shape is not None]


@dataclass(eq=False)
class TensorRTConfig:
    inputs: Sequence[Input]
    min_subgraph_size: int | None = 3
    # Despite its name, the prefix of the two files.
    save_model_dir: _Path | None = None
    disable_ops: str | Collection[str] | None = None
    precision_mode: PrecisionMode = PrecisionMode.FP32
    ops_run_float: str | Collection[str] | None = None
    optimization_level: int | None = 3
    # Oarlock runs none of Paddle's passes.
    disable_passes: Collection[str] = ()
    workspace_size: int | None = 1 << 30
    use_cuda_graph: bool | None = False
    refit_params_path: str | None = None
    disable_loggling: bool | None = True  # Paddle's spelling.


def convert(model_path: _Path, config: TensorRTConfig) -> object:
    """Returns the program, which is the model's own: the plans go to Oarlock's cache."""
    source, files = ModelSource(model_path), find_model(model_path)
    program = source.read_paddle("paddle.tensorrt")
    request = _request(config, _profiles(config.inputs, program.inputs, source))
    graph_file, weights_file = (Path(f"{config.save_model_dir}{suffix}") for suffix in (".json", WEIGHTS_SUFFIX))
    if config.save_model_dir and weights_file.resolve() == files.weights.resolve():
        raise OperandError(f"save_model_dir is the model's own path, {str(config.save_model_dir)!r}; choose another")
    if config.save_model_dir:
        source.read_files.refuse_as_output(graph_file, weights_file)
    load_on_tensorrt(source, request, default_threads())
    if config.save_model_dir:
        if files.graph.suffix == ".json":
            graph, weights = source.read_graph(), files.weights.read_bytes() if files.weights.exists() else b""
        else:
            from oarlock.formats.pir.writer import write_pir  # It needs protobuf.

            graph, weights = write_pir(program)
        replace_files({weights_file: weights, graph_file: with_settings(graph, request)})
    return load_inference_model(model_path, None)[0]


def _request(config: TensorRTConfig, shapes: dict[str, Profile]) -> GpuRequest:
    if config.precision_mode not in (PrecisionMode.FP32, PrecisionMode.FP16):
        raise UnsupportedError(f"Oarlock uses TensorRT in PrecisionMode.FP32 or FP16, not {config.precision_mode}")
    for name in ("use_cuda_graph", "refit_params_path"):
        if getattr(config, name):
            raise UnsupportedError(f"Oarlock's TensorRT back end has no {name}; leave it unset")
    tuning = {name: getattr(config, name) for name in ("workspace_size", "optimization_level")}
    return GpuRequest(
        settings=TensorRTSettings(**{name: value for name, value in tuning.items() if value is not None}),
        precision=config.precision_mode.value.lower(),
        min_subgraph_size=config.min_subgraph_size or 1,
        disabled_ops=as_names(config.disable_ops),
        float_ops=as_names(config.ops_run_float),
        shapes=shapes,
    )


def _profiles(inputs: Sequence[Input], declared: Sequence[Value], source: ModelSource) -> dict[str, Profile]:
    """An Input without a name stands for the model's input at its position."""
    names = [value.name for value in declared]
    named = {given.name or name: given for given, name in zip(inputs, names, strict=False)}
    if len(inputs) != len(names) or named.keys() != set(names):
        raise InputError(f"{source.path} needs one Input for each of {names}, not {[given.name for given in inputs]}")
    deciding = deciding_inputs(outline_of(source))
    return {value.name: _profile(named[value.name], value, value.name in deciding) for value in declared}


def _profile(given: Input, declared: Value, decides_shapes: bool) -> Profile:
    if given.warmup_data is None:
        low, likely, high = given._shapes()
        if not (decides_shapes and given.input_range and list(low) == list(high)):
            return Profile(low, likely, high)
        samples = [np.full(low, int(bound)) for bound in given.input_range]
    else:
        samples = [np.asarray(sample) for sample in given.warmup_data]
    if {sample.ndim for sample in samples} != {declared.rank}:
        shapes = [list(sample.shape) for sample in samples]
        raise InputError(f"input {declared.name!r} has rank {declared.rank}, but its warmup_data has shapes {shapes}")
    sizes = _spread([sample.shape for sample in samples])
    values = _spread([sample.ravel() for sample in samples]) if decides_shapes and sizes.min == sizes.max else None
    return Profile(sizes.min, sizes.opt, sizes.max, values)


def _spread(rows: Sequence[Sequence[int] | Array]) -> Range:
    """The least, the median and the greatest, place by place."""
    ordered = np.sort(np.array(rows, np.int64), axis=0)
    return Range(ordered[0], ordered[len(rows) // 2], ordered[-1])
