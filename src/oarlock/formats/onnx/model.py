"""From a graph of primitives to the bytes of an ONNX model."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from onnx import helper

from oarlock import primitives as p
from oarlock.errors import UnsupportedError
from oarlock.formats.onnx.nodes import refusal, write_nodes
from oarlock.formats.onnx.scope import GraphScope
from oarlock.formats.onnx.writer import OnnxTensor, Writer, declare
from oarlock.ir import Graph, Node, Symbol
from oarlock.ir.regions import graphs_in
from oarlock.ir.sizes import symbols_of
from oarlock.ir.types import BOOL, INT64

_PRECISIONS = ("fp32", "fp16")
OPSET = 17
# The version of the file format that goes with opsets 17 and 18.
_IR_VERSION = 8


def to_onnx(segment: Graph, precision: str = "fp32", float_ops: Collection[str] = ()) -> bytes:
    """A segment of primitives as an ONNX model. Its guards are left to the caller.

    The inputs are `input0`, `input1` and so on, and then an int64 tensor of shape [1], named `size:` and the symbol's
    name, for each of `size_inputs(segment)`. The outputs are `output0` and so on. All keep their dtypes.

    Args:
        precision: `"fp32"`, or `"fp16"` to compute the float32 nodes in half precision.
        float_ops: The operators whose nodes stay in float32.
    """
    inputs = [f"input{number}" for number in range(len(segment.inputs))]
    outputs = [f"output{number}" for number in range(len(segment.outputs))]
    unguarded = Graph(segment.inputs, segment.nodes, segment.outputs)
    return write_model(unguarded, inputs, outputs, precision, float_ops, size_inputs(segment))


def size_inputs(segment: Graph) -> list[Symbol]:
    """The symbols, in the order of their names, that a segment's nodes use and that no input has as a plain size."""
    axes = {size for value in segment.inputs for size in value.shape}
    symbols: set[Symbol] = set()
    for node in segment.nodes:
        attrs = [item for attr in node.attrs.values() if isinstance(attr, tuple) for item in attr]
        found = [size for value in node.inputs for size in value.shape]
        symbols.update(*map(symbols_of, (*attrs, *found, node.attrs.get("length", 0))))
    return sorted((symbol for symbol in symbols if symbol.size not in axes), key=lambda symbol: symbol.name)


def refusals(graph: Graph) -> list[str]:
    """A line for each operator that cannot be written, in bodies too, with the reason."""
    nodes = (node for node in _all_nodes(graph) if node.outputs and not node.regions)
    return sorted({f"{node.origin.operator}: {reason}" for node in nodes if (reason := refusal(node))})


def write_model(
    graph: Graph,
    input_names: Sequence[str],
    output_names: Sequence[str],
    precision: str,
    float_ops: Collection[str],
    fed_symbols: Sequence[Symbol] = (),
    metadata: Mapping[str, str] | None = None,
) -> bytes:
    if precision not in _PRECISIONS:
        raise UnsupportedError(f"precision {precision!r} is not one of {', '.join(_PRECISIONS)}")
    if reasons := refusals(graph):
        raise UnsupportedError("\n  ".join(["these operators cannot be written as ONNX:", *reasons]))
    opset = OPSET + any(map(_needs_next_opset, _all_nodes(graph)))
    w = Writer.avoiding([*input_names, *output_names], opset)
    s, inputs, outputs = GraphScope(graph, w, precision, float_ops), [], []
    for name, value in zip(input_names, graph.inputs, strict=True):
        s.take(value, tensor := OnnxTensor(name, value.dtype))
        inputs.append(declare(tensor, value.shape))
    for symbol in fed_symbols:
        s.sizes.bind(symbol.size, tensor := OnnxTensor(f"size:{symbol.name}", INT64))
        inputs.append(declare(tensor, [1]))
    write_nodes(s, frozenset().union(*(symbols_of(size) for value in graph.inputs for size in value.shape)))
    for name, value in zip(output_names, graph.outputs, strict=True):
        w.add("Identity", [s.get(value, dtype=value.dtype)], [tensor := OnnxTensor(name, value.dtype)])
        outputs.append(declare(tensor, value.shape))
    model = helper.make_model(
        w.finish("oarlock", inputs, outputs),
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=_IR_VERSION,
        producer_name="oarlock",
    )
    helper.set_model_props(model, dict(metadata or {}))
    content: bytes = model.SerializeToString()
    return content


def _all_nodes(graph: Graph) -> Iterator[Node]:
    return (node for each in graphs_in(graph) for node in each.nodes)


def _needs_next_opset(node: Node) -> bool:
    if node.op is p.scatter:
        return node.attrs["kind"] in ("max", "min")
    return node.op in (p.bitwise_and, p.bitwise_or, p.bitwise_xor) and node.output.dtype != BOOL
