"""What `summary` and `flops` share: one watched run of a network, and a table of its layers."""

import math
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any

from oarlock.paddle.autograd import no_grad
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.switches import enable_to_static, is_enabled
from oarlock.paddle.nn.layer.layers import Hook, Layer
from oarlock.text import format_table


def run_watched(net: Layer, inputs: Sequence[Any], layers: Iterable[Layer], hook: Hook) -> None:
    """Runs `net` in `eval` mode, with `hook` after each of `layers`, and leaves it as it was."""
    with ExitStack() as undo, no_grad():
        for layer in net.sublayers(include_self=True):
            undo.callback(setattr, layer, "training", layer.training)
        for layer in layers:
            undo.callback(layer.register_forward_post_hook(hook).remove)
        # Compiled code calls no hooks.
        undo.callback(enable_to_static, is_enabled())
        enable_to_static(False)
        net.eval()(*inputs)


def shapes_of(nest: Any) -> list[Any]:
    return [shapes_of(item) for item in nest] if isinstance(nest, list | tuple) else list(getattr(nest, "shape", ()))


def element_count(tensors: Iterable[Tensor]) -> int:
    return sum(math.prod(tensor.shape) for tensor in tensors)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The columns after the two of shapes hold counts."""
    cells = ([f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows)
    print(format_table(titles, cells, numeric=titles[3:]), end="\n\n")
