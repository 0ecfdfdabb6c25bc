"""Other forms of a layer's weight, parameters as one vector, and clipping in place."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from oarlock.errors import OperandError, StateError
from oarlock.operators.arguments import as_axis
from oarlock.paddle import nn
from oarlock.paddle.autograd import no_grad
from oarlock.paddle.core.conversion import converted, to_tensor
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional import normalize
from oarlock.paddle.nn.initializer import Assign
from oarlock.paddle.tensor.joining import concat, stack
from oarlock.paddle.tensor.random import standard_normal
from oarlock.paddle.tensor.reshaping import reshape
from oarlock.paddle.tensor.unary import sqrt


class _Computed:
    """A hook that computes the layer's weight `name` anew before each call."""

    def __init__(self, layer: nn.Layer, name: str) -> None:
        if layer._parameters.get(name) is None:
            raise StateError(f"{type(layer).__name__} has no parameter {name!r}, or it is normalised already")
        self.name = name

    def weight(self, layer: nn.Layer) -> Tensor:
        raise NotImplementedError

    def __call__(self, layer: nn.Layer, inputs: object) -> None:
        vars(layer)[self.name] = self.weight(layer)


def _add_parameter(layer: nn.Layer, name: str, values: Tensor) -> None:
    layer.add_parameter(name, layer.create_parameter(values.shape, Assign(values), values.dtype))


class _WeightNorm(_Computed):
    def __init__(self, layer: nn.Layer, name: str, dim: int | None) -> None:
        super().__init__(layer, name)
        rank = getattr(layer, name).ndim
        self._kept = [] if dim is None or dim == -1 else [as_axis(dim, rank)]
        self._others = [axis for axis in range(rank) if axis not in self._kept]
        weight = layer._parameters.pop(name)
        _add_parameter(layer, f"{name}_v", weight)
        _add_parameter(layer, f"{name}_g", self._lengths(weight).reshape([weight.shape[axis] for axis in self._kept]))

    def _lengths(self, weight: Tensor) -> Tensor:
        squares = weight * weight
        return sqrt((squares.sum(self._others, keepdim=True) if self._others else squares).clip(1e-24))

    def weight(self, layer: nn.Layer) -> Tensor:
        direction: Tensor = getattr(layer, f"{self.name}_v")
        lengths = self._lengths(direction)
        return direction / lengths * reshape(getattr(layer, f"{self.name}_g"), lengths.shape)


class _SpectralNorm(_Computed):
    def __init__(self, layer: nn.Layer, name: str, iterations: int, eps: float, dim: int) -> None:
        super().__init__(layer, name)
        self._iterations, self._eps, self._dim = iterations, eps, dim
        sizes = self._matrix(getattr(layer, name)).shape
        weight = layer.add_parameter(f"{name}_orig", layer._parameters.pop(name))
        for suffix, size in zip("uv", sizes, strict=True):
            vector = self._unit(standard_normal([size], weight.dtype))
            vector.persistable = True
            layer.register_buffer(f"{name}_{suffix}", vector)

    def _matrix(self, weight: Tensor) -> Tensor:
        return reshape(weight.moveaxis(self._dim, 0), [weight.shape[self._dim], -1])

    def _unit(self, vector: Tensor) -> Tensor:
        return normalize(vector, axis=0, epsilon=self._eps)

    def weight(self, layer: nn.Layer) -> Tensor:
        weight, u, v = (getattr(layer, f"{self.name}_{suffix}") for suffix in ("orig", "u", "v"))
        matrix = self._matrix(weight)
        with no_grad():
            for _ in range(self._iterations if layer.training else 0):
                v.copy_(self._unit(u @ matrix))
                u.copy_(self._unit(matrix @ v))
        scaled: Tensor = weight / (u.clone() @ (matrix @ v.clone()))
        return scaled


def weight_norm(layer: nn.Layer, name: str = "weight", dim: int | None = 0) -> nn.Layer:
    """The weight becomes a direction `name_v` and lengths `name_g` along `dim`. None and -1 mean one length."""
    layer.register_forward_pre_hook(hook := _WeightNorm(layer, name, dim))
    hook(layer, ())
    return layer


def remove_weight_norm(layer: nn.Layer, name: str = "weight") -> nn.Layer:
    for key, hook in layer._forward_pre_hooks.items():
        if isinstance(hook, _WeightNorm) and hook.name == name:
            weight = hook.weight(layer)
            del layer._forward_pre_hooks[key], vars(layer)[name]
            del layer._parameters[f"{name}_v"], layer._parameters[f"{name}_g"]
            _add_parameter(layer, name, weight)
            return layer
    raise OperandError(f"{type(layer).__name__} has no weight_norm on {name!r}")


def spectral_norm(
    layer: nn.Layer, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> nn.Layer:
    """Each call in training refines the estimate of the weight's largest singular value, which it is divided by."""
    if n_power_iterations < 1:
        raise OperandError(f"spectral_norm: n_power_iterations must be positive, not {n_power_iterations}")
    if dim is None:
        dim = int(isinstance(layer, nn.Linear | nn.Conv1DTranspose | nn.Conv2DTranspose | nn.Conv3DTranspose))
    layer.register_forward_pre_hook(_SpectralNorm(layer, name, n_power_iterations, eps, dim))
    vars(layer)[name] = getattr(layer, f"{name}_orig") * 1
    return layer


def parameters_to_vector(parameters: Sequence[Tensor], name: str | None = None) -> Tensor:
    vector = concat([parameter.detach().reshape([-1]) for parameter in parameters])
    vector.stop_gradient = False
    return vector


def vector_to_parameters(vec: Tensor, parameters: Sequence[Tensor], name: str | None = None) -> None:
    sizes = [math.prod(parameter.shape) for parameter in parameters]
    for parameter, piece in zip(parameters, vec.detach().split(sizes), strict=True):
        parameter.set_value(piece.reshape(parameter.shape))


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Any]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [parameter.grad for parameter in listed if parameter.grad is not None]


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Tensor:
    """Gives the norm of all the gradients before they were scaled."""
    if not (gradients := _gradients(parameters)):
        return to_tensor(0.0)
    with no_grad():
        total: Tensor = stack([gradient.reshape([-1]).norm(norm_type) for gradient in gradients]).norm(norm_type)
        if error_if_nonfinite and not total.isfinite():
            raise StateError(f"clip_grad_norm_: the gradients' norm is {float(total)}")
        factor = (max_norm / (total + 1e-6)).clip(max=1.0)
        for gradient in gradients:
            gradient.multiply_(converted(factor, gradient._dtype))
    return total


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    with no_grad():
        for gradient in _gradients(parameters):
            gradient.clip_(-float(clip_value), float(clip_value))


export_definitions(globals())
