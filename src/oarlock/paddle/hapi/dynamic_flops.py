"""Counts a network's arithmetic by Paddle's rules, where a product and its sum are one operation."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oarlock.errors import UnsupportedError
from oarlock.paddle import nn
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.hapi.trial_runs import element_count, print_table, run_watched, shapes_of
from oarlock.paddle.nn.layer.layers import Hook, Layer
from oarlock.paddle.tensor.creation import zeros


def _convolution(layer: Any, x: Tensor, y: Tensor) -> int:
    taps: int = element_count([layer.weight]) // layer._out_channels
    return taps + (layer.bias is not None)


def _adaptive_pool(layer: Any, x: Tensor, y: Tensor) -> int:
    return math.prod(old // new for old, new in zip(x.shape[1:], y.shape[1:], strict=True)) + 1


# The operations for each element of a layer's result.
_RULES: dict[type, Callable[[Any, Tensor, Tensor], int]] = {
    **dict.fromkeys((nn.Conv1D, nn.Conv2D, nn.Conv3D), _convolution),
    **dict.fromkeys((nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose), _convolution),
    **dict.fromkeys((nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D), _adaptive_pool),
    **dict.fromkeys((nn.BatchNorm, nn.BatchNorm2D), lambda layer, x, y: 2),
    **dict.fromkeys((nn.LeakyReLU, nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D), lambda layer, x, y: 1),
    **dict.fromkeys((nn.ReLU, nn.ReLU6, nn.Dropout), lambda layer, x, y: 0),
    nn.Linear: lambda layer, x, y: layer.weight.shape[0],
}


def flops(
    net: Layer, input_size: Sequence[int], custom_ops: Mapping[type, Hook] | None = None, print_detail: bool = False
) -> int:
    """Only layers without sublayers count. A rule of `custom_ops` is a forward hook that adds to `layer.total_ops`."""
    if not isinstance(net, Layer):
        raise UnsupportedError(f"flops takes a Layer, not a {type(net).__name__}")
    custom = custom_ops or {}
    counts: dict[Layer, int] = {}
    shapes: dict[Layer, list[Any]] = {}

    def note(layer: Layer, inputs: Any, outputs: Any) -> None:
        count = 0
        if (kind := type(layer)) in custom:
            count = _custom_count(custom[kind], layer, inputs, outputs)
        elif kind in _RULES:
            count = element_count([outputs]) * _RULES[kind](layer, inputs[0], outputs)
        counts[layer] = counts.get(layer, 0) + count
        shapes[layer] = [shapes_of(inputs[0] if inputs else ()), shapes_of(outputs)]

    innermost = [layer for layer in net.sublayers(include_self=True) if not layer.sublayers()]
    run_watched(net, [zeros(input_size)], innermost, note)
    if uncounted := sorted(kind.__name__ for kind in set(map(type, counts)) - {*custom, *_RULES}):
        print(f"These layers have no rule, and count as 0: {', '.join(uncounted)}")
    sizes = {layer: element_count(layer.parameters()) for layer in counts}
    if print_detail:
        rows = ((layer.full_name(), *shapes[layer], sizes[layer], counts[layer]) for layer in counts)
        print_table(("Layer Name", "Input Shape", "Output Shape", "Params", "Flops"), rows)
    print(f"Total Flops: {sum(counts.values())}     Total Params: {sum(sizes.values())}")
    return sum(counts.values())


def _custom_count(rule: Hook, layer: Layer, inputs: Any, outputs: Any) -> int:
    layer.register_buffer("total_ops", zeros([1], "int64"), persistable=False)
    try:
        rule(layer, inputs, outputs)
        return int(layer.total_ops)
    finally:
        del layer.total_ops
