"""A `Model`'s training checkpoint: a `.pdparams` file, and a `.pdopt` file beside it."""

import io
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oarlock.errors import ModelError, OperandError
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.checkpoints import load, save
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.optimizer.optimizer import Optimizer
from oarlock.paddle.static.files import Prefix, replace_files, require_prefix
from oarlock.paddle.static.nests import map_leaves


def save_checkpoint(prefix: Prefix, network: Layer, optimizer: Optimizer | None) -> None:
    """Both files are written before either replaces an old one."""
    require_prefix(prefix)
    files = {Path(f"{prefix}.pdparams"): _pickled(network.state_dict())}
    if optimizer is not None and (state := optimizer.state_dict()):
        # Paddle's `Model.load` takes only plain arrays here.
        arrays = map_leaves(lambda item: item.numpy() if isinstance(item, Tensor) else item, state)
        files[Path(f"{prefix}.pdopt")] = _pickled(arrays)
    replace_files(files)


def _pickled(state: Any) -> bytes:
    save(state, stream := io.BytesIO())
    return stream.getvalue()


def load_checkpoint(path: Prefix, network: Layer, optimizer: Optimizer | None, skip_mismatch: bool) -> None:
    """Nothing changes unless all of it fits. After a skipped mismatch, the optimizer is left as it is."""
    stem, suffix = os.path.splitext(path)
    prefix = stem if suffix in (".pdparams", ".pdopt", ".pdmodel") else path
    saved, own = _read(file := f"{prefix}.pdparams"), Layer.state_dict(network, use_hook=False)
    problems = {key: problem for key, tensor in own.items() if (problem := _mismatch(tensor, saved.get(key)))}
    for key, problem in problems.items():
        if not skip_mismatch:
            raise OperandError(f"{file} does not fit the network: {key} {problem}")
        warnings.warn(f"{key} is not loaded from {file}: it {problem}", stacklevel=3)
    if optimizer is not None and not problems and os.path.exists(f"{prefix}.pdopt"):
        names = {saved[key].name: tensor.name for key, tensor in own.items() if saved[key].name}
        optimizer.set_state_dict(_renamed(_read(f"{prefix}.pdopt"), names))
    for key in own.keys() - problems:
        own[key].set_value(saved[key])


def _read(file: str) -> Mapping[str, Any]:
    if not isinstance(state := load(file), Mapping):
        raise ModelError(f"{file} holds a {type(state).__name__}, not a state dict")
    return state


def _mismatch(tensor: Tensor, saved: Any) -> str | None:
    if not isinstance(saved, Tensor):
        return "is missing"
    return None if saved._type == tensor._type else f"is {saved._type} in the file, and {tensor._type} in the network"


def _renamed(state: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """An optimizer's keys start with internal names, which depend on the order in which a process made its layers."""

    def new_key(key: str) -> str:
        old = key
        while old and old not in names:
            old = old.rpartition("_")[0]
        return names[old] + key[len(old) :] if old else key

    return {new_key(key): _renamed(item, names) if key == "master_weights" else item for key, item in state.items()}
