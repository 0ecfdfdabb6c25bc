"""Parameters, and the attributes that say how to make and train one."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import is_float
from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.dtypes import DTypeLike, float_or
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Constant, Initializer, XavierUniform, global_initializer

_COUNTERS: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)


def unique_name(prefix: str) -> str:
    return f"{prefix}_{next(_COUNTERS[prefix])}"


class Parameter(Tensor):
    """It always holds data, also while a program is being built."""

    persistable = True
    is_distributed = False
    regularizer: Any = None
    need_clip = True
    do_model_average = True

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        self._data = np.zeros(0, float_or(None)) if data is None else np.array(data._array, order="C")
        self._name = unique_name("parameter")
        self.optimize_attr = {"learning_rate": 1.0}
        self.trainable = requires_grad

    @property
    def trainable(self) -> bool:
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.stop_gradient = not trainable

    def initialize(self) -> None:
        """It got its value when it was made, under `LazyGuard` too."""

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


@dataclass
class ParamAttr:
    name: str | None = None
    initializer: Callable[[Tensor], Any] | None = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    do_model_average: bool = True
    need_clip: bool = True


# A string is the name. None and True take the defaults, and False means "no such parameter".
ParamAttrLike: TypeAlias = ParamAttr | Initializer | str | bool | None


def create_parameter(
    shape: Sequence[int],
    dtype: DTypeLike,
    name: str | None = None,
    attr: ParamAttrLike = None,
    is_bias: bool = False,
    default_initializer: Initializer | None = None,
) -> Parameter:
    attr = ParamAttr(name) if attr is None else attr
    return new_parameter(unique_name("create_parameter"), shape, dtype, attr, is_bias, default_initializer)


def new_parameter(
    owner: str,
    shape: Sequence[int],
    dtype: DTypeLike | None,
    attr: ParamAttrLike,
    is_bias: bool,
    default_initializer: Initializer | None,
) -> Parameter:
    """Unless `attr` names it, it is named after `owner`, as in linear_0.w_0."""
    attr = _as_param_attr(attr)
    sizes = [int(size) for size in shape]
    if any(size < 0 for size in sizes):
        raise OperandError(f"a parameter's sizes cannot be negative, but its shape is {sizes}")
    parameter = Parameter(Tensor._holding(np.zeros(sizes, float_or(dtype))), attr.trainable)
    parameter.name = attr.name or unique_name(f"{owner}.{'b' if is_bias else 'w'}")
    parameter.optimize_attr["learning_rate"] = attr.learning_rate
    parameter.regularizer, parameter.need_clip = attr.regularizer, attr.need_clip
    parameter.do_model_average = attr.do_model_average
    fallback = XavierUniform() if is_float(parameter._dtype) and not is_bias else Constant()
    (attr.initializer or global_initializer(is_bias) or default_initializer or fallback)(parameter)
    return parameter if (recorder := RECORDER.get()) is None else cast(Parameter, recorder.adopted(parameter))


def _as_param_attr(attr: ParamAttrLike) -> ParamAttr:
    if isinstance(attr, ParamAttr):
        return attr
    if isinstance(attr, Initializer):
        return ParamAttr(initializer=attr)
    if attr is None or attr is True or isinstance(attr, str):
        return ParamAttr(attr if isinstance(attr, str) else None)
    raise ArgumentTypeError(f"a parameter's attr must be a ParamAttr, an initializer or a name, not {attr!r}")
