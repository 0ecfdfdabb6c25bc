"""Which model a predictor runs, and on how many threads."""

import enum
import os
from pathlib import Path
from typing import Any

from oarlock.engine.options import available_cores
from oarlock.engine.source import ModelSource
from oarlock.errors import ModelError, UnsupportedError
from oarlock.formats.files import ModelFiles

_Path = str | os.PathLike[str]


class PrecisionType(enum.Enum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class Config:
    """`Config(graph_file, weights_file)`, `Config(folder, prefix)` or `Config(folder)`."""

    def __init__(self, model: _Path = "", params: _Path | None = None) -> None:
        self.set_model(model, params)
        self._threads: int | None = None
        self._onednn = True

    def set_model(self, model: _Path, params: _Path | None = None) -> None:
        self._model, self._params = os.fspath(model), None if params is None else os.fspath(params)

    def prog_file(self) -> str:
        return self._model

    def params_file(self) -> str:
        return self._params or ""

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        """Clients ask for a fixed number on any machine, so it is capped by the cores that there are."""
        self._threads = min(max(threads, 1), available_cores())

    def cpu_math_library_num_threads(self) -> int:
        return self._threads or available_cores()

    def enable_mkldnn(self) -> None:
        """It asks for the fastest CPU path, which is the only one."""
        self._onednn = True

    def disable_mkldnn(self) -> None:
        self._onednn = False

    def mkldnn_enabled(self) -> bool:
        return self._onednn

    enable_onednn, disable_onednn, onednn_enabled = enable_mkldnn, disable_mkldnn, mkldnn_enabled

    def use_gpu(self) -> bool:
        return False

    def _steer_paddle(self, *arguments: Any, **options: Any) -> None:
        """It only steers Paddle's internals, and has no effect."""

    disable_gpu = disable_glog_info = enable_memory_optim = delete_pass = _steer_paddle
    switch_ir_optim = switch_use_feed_fetch_ops = switch_specify_input_names = set_optimization_level = _steer_paddle
    enable_new_ir = enable_new_executor = set_mkldnn_cache_capacity = set_onednn_cache_capacity = _steer_paddle

    def _ask_for_device(self, *arguments: Any, **options: Any) -> None:
        raise UnsupportedError("Oarlock runs models on the CPU only; turn the client's GPU or accelerator option off")

    enable_use_gpu = enable_tensorrt_engine = enable_xpu = enable_custom_device = _ask_for_device

    def _ask_for_precision(self, *arguments: Any, **options: Any) -> None:
        raise UnsupportedError("Oarlock runs models in float32 only; turn the client's precision option off")

    enable_mkldnn_bfloat16 = enable_mkldnn_int8 = enable_onednn_bfloat16 = enable_onednn_int8 = _ask_for_precision

    def _open(self) -> ModelSource:
        if not self._model:
            raise ModelError("the Config names no model; give it one, or call set_model")
        if not self._params:
            return ModelSource(self._model)
        if os.path.isdir(self._model):
            return ModelSource(Path(self._model, self._params))
        return ModelSource(ModelFiles(Path(self._model), Path(self._params)))
