"""Normalisation layers."""

import math
from collections.abc import Callable
from functools import partial

from oarlock.errors import OperandError
from oarlock.paddle.core.dtypes import DTypeLike, get_default_dtype
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.initializer import Constant
from oarlock.paddle.framework.parameter import ParamAttr, ParamAttrLike
from oarlock.paddle.nn import functional as F
from oarlock.paddle.nn.functional.arguments import Sizes, refuse
from oarlock.paddle.nn.layer.layers import Layer

# An `act` is the name of a legacy operator, with its defaults. Most are those of `nn.functional`.
_LEGACY_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "brelu": partial(F.hardtanh, min=0.0, max=24.0),
    "hard_shrink": F.hardshrink,
    "hard_sigmoid": partial(F.hardsigmoid, slope=0.2),
    "hard_swish": F.hardswish,
    "logsigmoid": F.log_sigmoid,
    "tanh_shrink": F.tanhshrink,
}


def legacy_activation(name: str) -> Callable[[Tensor], Tensor] | None:
    return _LEGACY_ACTIVATIONS.get(name) or getattr(F, name, None)


class _Norm(Layer):
    _ranks: tuple[int, ...] = (2, 3, 4, 5)
    _weight_name = "weight"

    def __init__(
        self,
        count: int,
        epsilon: float,
        weight_attr: ParamAttrLike,
        bias_attr: ParamAttrLike,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._num_features, self._epsilon = count, epsilon
        setattr(self, self._weight_name, self.create_parameter([count], weight_attr, default_initializer=Constant(1)))
        self.bias = self.create_parameter([count], bias_attr, is_bias=True)

    def _check_rank(self, x: Tensor) -> None:
        if x.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise OperandError(f"{type(self).__name__} takes rank {ranks}, but the input's shape is {x.shape}")

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


class _BatchNormBase(_Norm):
    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        # Half precision is too coarse for the running statistics.
        dtype = "float64" if get_default_dtype() == "float64" else "float32"
        super().__init__(num_features, epsilon, weight_attr, bias_attr, dtype)
        self._momentum, self._data_format, self._use_global_stats = momentum, data_format, use_global_stats
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        self._mean, self._variance = (
            self.create_parameter([num_features], ParamAttr(name and name + ending, Constant(start), trainable=False))
            for ending, start in (("_mean", 0), ("_variance", 1))
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_rank(input)
        tensors = self._mean, self._variance, self.weight, self.bias
        return F.batch_norm(
            input, *tensors, self.training, self._momentum, self._epsilon, self._data_format, self._use_global_stats
        )


class BatchNorm1D(_BatchNormBase):
    _ranks = (2, 3)


class BatchNorm2D(_BatchNormBase):
    _ranks = (4,)


class BatchNorm3D(_BatchNormBase):
    _ranks = (5,)


class SyncBatchNorm(_BatchNormBase):
    """There is one process, so its batch is the whole batch."""

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """The new layers share the old ones' tensors. As in Paddle, they drop `use_global_stats`."""
        if isinstance(layer, _BatchNormBase) and not isinstance(layer, BatchNorm):
            attrs = layer._weight_attr, layer._bias_attr
            synced = cls(layer._num_features, layer._momentum, layer._epsilon, *attrs, layer._data_format)
            synced._parameters.update(layer._parameters)
            return synced
        for name, child in list(layer.named_children()):
            layer.add_sublayer(name, cls.convert_sync_batchnorm(child))
        return layer


class BatchNorm(_BatchNormBase):
    """The older form, for any rank, with an activation."""

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        dtype: DTypeLike = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        """As in Paddle's eager mode, it is train() and eval() that set the mode, not `is_test`."""
        refuse("BatchNorm", in_place=in_place)
        if act is not None and legacy_activation(act) is None:
            raise OperandError(f"BatchNorm: there is no activation {act!r}")
        global_stats = True if use_global_stats else False if trainable_statistics else None
        super().__init__(num_channels, momentum, epsilon, param_attr, bias_attr, data_layout, global_stats)
        self._act = act
        if dtype == "float64":
            self.astype(dtype)
        for statistic, name in ((self._mean, moving_mean_name), (self._variance, moving_variance_name)):
            statistic.name, statistic.do_model_average = name or statistic.name, do_model_average_for_mean_and_var

    def forward(self, input: Tensor) -> Tensor:
        result = super().forward(input)
        return activation(result) if self._act and (activation := legacy_activation(self._act)) else result


class _InstanceNormBase(_Norm):
    _weight_name = "scale"

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, weight_attr, bias_attr)
        self._data_format = data_format

    def forward(self, input: Tensor) -> Tensor:
        self._check_rank(input)
        return F.instance_norm(
            input, None, None, self.scale, self.bias, eps=self._epsilon, data_format=self._data_format
        )


class InstanceNorm1D(_InstanceNormBase):
    _ranks = (2, 3)


class InstanceNorm2D(_InstanceNormBase):
    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    _ranks = (5,)


class GroupNorm(_Norm):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        device: Place | str | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        as_place(device)
        super().__init__(num_channels, epsilon, affine and weight_attr, affine and bias_attr, dtype)
        self._num_groups, self._data_format = num_groups, data_format

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format)


class LayerNorm(_Norm):
    """Its parameters are flat, whatever the normalised shape."""

    def __init__(
        self,
        normalized_shape: Sizes,
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Place | str | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        as_place(device)
        shape = [normalized_shape] if isinstance(normalized_shape, int) else list(normalized_shape)
        attrs = elementwise_affine and weight_attr, elementwise_affine and bias and bias_attr
        super().__init__(math.prod(shape), epsilon, *attrs, dtype)
        self._normalized_shape = shape

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"


export_definitions(globals(), without=["legacy_activation"])
