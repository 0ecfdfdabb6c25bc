"""Prepares networks and optimizers for level O2, where the weights themselves have 16 bits."""

from functools import partial
from typing import Any

from oarlock.errors import ArgumentTypeError, UnsupportedError
from oarlock.ir import DType
from oarlock.ir.types import is_float
from oarlock.paddle import nn
from oarlock.paddle.amp.casting import takes_effect
from oarlock.paddle.amp.policy import BFLOAT16
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.structures import listed
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.arguments import refuse, require_choice
from oarlock.paddle.optimizer.optimizer import Optimizer

_BATCH_NORMS = (nn.BatchNorm, nn.BatchNorm1D, nn.BatchNorm2D, nn.BatchNorm3D, nn.SyncBatchNorm)


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    save_dtype: DTypeLike | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Changes its arguments, and gives them back. `excluded_layers` are layers or their classes.

    Unless `master_weight` is False, the optimizers update a float32 copy of each weight.
    """
    require_choice(level, ("O1", "O2"), "level")
    if RECORDER.get() is not None:
        raise UnsupportedError("amp.decorate works in eager mode only")
    if takes_effect("decorate", dtype) and level == "O2":
        refuse("decorate", master_grad=master_grad)
        for given, kind in (models, nn.Layer), (optimizers, Optimizer):
            if not all(isinstance(item, kind) for item in listed(given)):
                raise ArgumentTypeError(f"decorate expected a {kind.__name__} or a list of them, not {given!r}")
        kept = _kept_wide(listed(excluded_layers))
        for model in listed(models):
            if save_dtype is not None:
                model.register_state_dict_hook(partial(_converted_state, as_dtype(save_dtype)))
            for layer in model.sublayers(include_self=True):
                if not kept(layer):
                    layer._convert_own_tensors(BFLOAT16)
        for optimizer in listed(optimizers):
            for settings in (optimizer._defaults, *optimizer._param_groups):
                settings["multi_precision"] = master_weight is not False
    return models if optimizers is None else (models, optimizers)


def _kept_wide(excluded: list[Any]) -> Any:
    kinds = (*_BATCH_NORMS, *(item for item in excluded if isinstance(item, type)))
    layers = {layer for item in excluded if not isinstance(item, type) for layer in item.sublayers(include_self=True)}
    return lambda layer: isinstance(layer, kinds) or layer in layers


def _converted_state(dtype: DType, state: dict[str, Tensor]) -> None:
    for key, tensor in state.items():
        if is_float(tensor._dtype):
            state[key] = Tensor._holding(tensor._array.astype(dtype))
            state[key].name = tensor.name
