"""The parameters of a program, and the state of its optimizer, to and from files."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from oarlock.errors import ModelError, UnsupportedError
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework import checkpoints
from oarlock.paddle.static.executor import Executor
from oarlock.paddle.static.files import Prefix
from oarlock.paddle.static.mode import mode_guard
from oarlock.paddle.static.program import Program

# Paddle's programs hold the rate as a variable, and need it in the file. Here the optimizer or its scheduler has it.
_RATE = "learning_rate_0"


def save(program: Program, model_path: Prefix, protocol: int = 4) -> None:
    """Writes `.pdparams` and `.pdopt`. The operators are not saved: build them again before `load`."""
    with mode_guard(static=False):
        parameters = {name: tensor.numpy() for name, tensor in program.state_dict().items()}
        optimizer = _optimizer_of(program)
        state = optimizer.state_dict() | {_RATE: np.array(optimizer.get_lr(), np.float32)} if optimizer else {}
        checkpoints.save(parameters, f"{model_path}.pdparams", protocol)
        state = {name: item.numpy() if isinstance(item, Tensor) else item for name, item in state.items()}
        checkpoints.save(state, f"{model_path}.pdopt", protocol)


def load_program_state(model_path: Prefix, var_list: Sequence[Tensor] | None = None) -> dict[str, Any]:
    prefix = os.fspath(model_path).removesuffix(".pdparams").removesuffix(".pdopt")
    state: dict[str, Any] = checkpoints.load(f"{prefix}.pdparams", return_numpy=True)
    if os.path.exists(f"{prefix}.pdopt"):
        state |= checkpoints.load(f"{prefix}.pdopt", return_numpy=True)
    if var_list is None:
        return state
    _require_all([tensor.name for tensor in var_list], state, prefix)
    return {tensor.name: state[tensor.name] for tensor in var_list}


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Sets those that it names. If one does not fit, none is changed."""
    own = program.state_dict()
    with mode_guard(static=False):
        given = {name: Tensor(np.asarray(state_dict[name])) for name in own.keys() & state_dict.keys()}
        for name, tensor in given.items():
            if tensor._type != own[name]._type:
                raise ModelError(f"the saved {name!r} is {tensor._type}, but the program's is {own[name]._type}")
        rest = {name: state for name, state in state_dict.items() if name not in own and name != _RATE}
        if rest and (optimizer := _optimizer_of(program)):
            optimizer.set_state_dict(rest)
        for name, tensor in given.items():
            own[name].set_value(tensor)


def load(
    program: Program, model_path: Prefix, executor: Executor | None = None, var_list: Sequence[Tensor] | None = None
) -> None:
    state = load_program_state(model_path, var_list)
    if var_list is None:
        _require_all(list(program.state_dict()), state, model_path)
    set_program_state(program, state)


def _require_all(names: Sequence[str], state: Mapping[str, Any], path: Prefix) -> None:
    if missing := [name for name in names if name not in state]:
        raise ModelError(f"the checkpoint {os.fspath(path)} lacks {', '.join(map(repr, missing))}")


def _optimizer_of(program: Program) -> Any:
    optimizers = set(program._recorder.optimizers)
    if len(optimizers) > 1:
        raise UnsupportedError("a checkpoint holds the state of one optimizer; save each one's state_dict() instead")
    return next(iter(optimizers), None)
