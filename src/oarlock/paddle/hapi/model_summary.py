"""A table of a network's layers and parameters."""

from collections.abc import Iterator
from typing import Any

from oarlock.errors import OperandError
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.hapi.trial_runs import element_count, print_table, run_watched, shapes_of
from oarlock.paddle.nn.layer.container import LayerList, Sequential
from oarlock.paddle.nn.layer.layers import Layer
from oarlock.paddle.nn.layer.rnn import RNNBase
from oarlock.paddle.static.inputs import InputSpec
from oarlock.paddle.static.nests import leaves
from oarlock.paddle.tensor.creation import zeros

_MEGABYTE = 2**20


def summary(net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None) -> dict[str, int]:
    """Runs `net` once, and prints a row for each layer that ran.

    As in Paddle, the totals are those of the rows. They lack what `net` holds itself, beside its sublayers.
    """
    if input is None and input_size is None:
        raise OperandError("summary needs input_size or input")
    inputs = [input]
    if input is None:
        inputs = [made] if isinstance(made := _stand_ins(input_size, dtypes), Tensor) else made
    shapes: dict[Layer, tuple[list[Any], list[Any]]] = {}
    result_bytes: dict[Layer, int] = {}

    def note(layer: Layer, arguments: object, results: object) -> None:
        shapes[layer], result_bytes[layer] = (shapes_of(arguments), shapes_of(results)), _bytes_in(results)

    run_watched(net, inputs, dict.fromkeys(_listed_layers(net, is_root=True)), note)
    own = {layer: layer.parameters(include_sublayers=False) for layer in shapes}
    print_table(
        ("Layer (type)", "Input Shape", "Output Shape", "Param #"),
        ((_title(layer), *shapes[layer], element_count(own[layer])) for layer in shapes),
    )
    parameters = leaves(own)
    total, trainable = element_count(parameters), element_count(x for x in parameters if not x.stop_gradient)
    print(f"Total params: {total:,}\nTrainable params: {trainable:,}\nNon-trainable params: {total - trainable:,}")
    sizes = {
        "Input size": _bytes_in(inputs),
        "Forward/backward pass size": 2 * sum(result_bytes.values()),
        "Params size": _bytes_in(parameters),
    }
    for title, size in (*sizes.items(), ("Estimated Total Size", sum(sizes.values()))):
        print(f"{title} (MB): {size / _MEGABYTE:.2f}")
    return {"total_params": total, "trainable_params": trainable}


def _stand_ins(sizes: Any, dtypes: Any) -> Any:
    """`sizes` is a shape or an InputSpec, or a nest of them. An unknown size becomes 1."""
    if isinstance(sizes, InputSpec):
        return _stand_ins(sizes.shape, sizes.dtype if dtypes is None else dtypes)
    sizes = sizes if isinstance(sizes, list | tuple) else [sizes]
    is_listed = isinstance(dtypes, list | tuple)
    if not any(isinstance(size, list | tuple | InputSpec) for size in sizes):
        return zeros([1 if size in (None, -1) else size for size in sizes], dtypes[0] if is_listed else dtypes)
    if is_listed and len(dtypes) != len(sizes):
        raise OperandError(f"summary: there are {len(dtypes)} dtypes for {len(sizes)} inputs")
    return list(map(_stand_ins, sizes, dtypes if is_listed else [dtypes] * len(sizes)))


def _listed_layers(layer: Layer, is_root: bool = False) -> Iterator[Layer]:
    if isinstance(layer, RNNBase):  # It holds its cells' parameters too.
        yield layer
        return
    if not (isinstance(layer, Sequential | LayerList) or (is_root and layer.sublayers())):
        yield layer
    for child in layer.children():
        yield from _listed_layers(child)


def _title(layer: Layer) -> str:
    return f"{type(layer).__name__}-{int(layer.full_name().rpartition('_')[2]) + 1}"


def _bytes_in(nest: Any) -> int:
    return sum(element_count([tensor]) * tensor._dtype.itemsize for tensor in leaves(nest, Tensor))
