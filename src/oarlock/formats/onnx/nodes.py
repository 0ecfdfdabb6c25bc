"""Which nodes ONNX can express, and the walk that writes them. Branches and loops recur into it."""

from collections.abc import Callable, Sequence

import onnx

from oarlock import primitives as p
from oarlock.formats.onnx import computing, movement, quantization, suppression, windows
from oarlock.formats.onnx.arithmetic import FORMULAS
from oarlock.formats.onnx.idioms import write_idiom
from oarlock.formats.onnx.scope import GraphScope, Placed, plain
from oarlock.formats.onnx.writer import OnnxTensor, declare
from oarlock.ir import Graph, Node, Symbol, Value
from oarlock.ir.sizes import symbols_of
from oarlock.ir.types import BOOL, INT64, is_float
from oarlock.primitives.control import Control, own_guards

_RULES: dict[str, Callable[[GraphScope, Node], Placed]] = {
    **dict.fromkeys(FORMULAS, computing.elementwise),
    "quantize": quantization.quantize,
    "matmul": computing.matmul,
    "reduce": computing.reduce,
    "arg_reduce": computing.arg_reduce,
    "argsort": computing.argsort,
    "scan": computing.scan,
    "softmax": computing.softmax,
    "layer_norm": computing.layer_norm,
    "conv": windows.conv,
    "pool": windows.pool,
    "transpose": movement.transpose,
    "reshape": movement.reshape,
    "broadcast": movement.broadcast,
    "slice": movement.strided_slice,
    "pad": movement.pad,
    "concat": movement.concat,
    "gather": movement.gather,
    "scatter": movement.scatter,
    "update_slice": movement.update_slice,
    "iota": movement.iota,
    "sizes": movement.sizes,
    "nonzero": movement.nonzero,
    "random": movement.random,
    "suppress": suppression.suppress,
    "suppress_in_order": suppression.suppress_in_order,
    "best_scores": suppression.best_scores,
    "decay_scores": suppression.decay_scores,
}


def refusal(node: Node) -> str | None:
    """Why a primitive's node cannot be written as ONNX, or None if it can."""
    if node.op.name not in _RULES:
        return f"ONNX has no operator for {node.op.name}"
    for dtype in (value.dtype for value in (*node.inputs, *node.outputs)):
        if not (is_float(dtype) or dtype.kind in "bi" or (dtype.kind == "u" and dtype.itemsize < 8)):
            return f"ONNX runtimes do not compute in {dtype.name}"
    if node.op is p.pool and node.attrs["kind"] == "sum" and node.attrs["dilations"] != (1, 1):
        return "ONNX has no dilated average pool"
    if node.op is p.suppress_in_order and not 0 <= node.attrs["most_overlap"] <= 1:
        return "ONNX's suppression needs a threshold from 0 to 1"
    return None


def write_nodes(s: GraphScope, unchecked: frozenset[Symbol]) -> None:
    """The guards that concern only `unchecked`, the sizes of the model's inputs, are left out."""
    w = s.writer
    for node in s.graph.nodes:
        w.label, s.is_half = node.origin.variable or node.origin.operator, node in s.half
        if node.op is Control.read_elements:
            elements = w.reshape(s.get(node.inputs[0], dtype=INT64), [-1])
            for place, symbol in enumerate(node.attrs["symbols"]):
                s.sizes.bind(symbol.size, w("Gather", elements, w.constant([place])))
        elif node.op is Control.read_shape:
            s.sizes.bind_axes(s.get(node.inputs[0]), node.inputs[0].shape)
        elif node.regions:
            # A branch that only asserts has no result, but ONNX needs one.
            results = [w.fresh(value.dtype) for value in node.outputs] or [w.fresh(BOOL)]
            (_write_loop if node.op is Control.loop else _write_branch)(s, node, results, unchecked)
            if not any(map(s.graph.is_used, node.outputs)):
                w.keep(results[0])
            for value, tensor in zip(node.outputs, results, strict=False):
                s.take(value, tensor)
        else:
            s.placed[node.output] = _write_primitive(s, node)
    w.label, s.is_half = "", False
    for guard in own_guards(s.graph):
        if not symbols_of(guard.condition.left) | symbols_of(guard.condition.right) <= unchecked:
            message = f"{guard.origin}: {guard.rule}, and the export needs {guard.condition}"
            w.require(s.sizes.holds(guard.condition), message)


def _write_primitive(s: GraphScope, node: Node) -> Placed:
    result, dtype = node.output, s.stored(node.output.dtype)
    if result.type.count == 0:
        return Placed(s.writer.cast(s.full(result.shape, 0, INT64), dtype), plain(result.rank))
    tensor, order = write_idiom(s, node) or _RULES[node.op.name](s, node)
    # A float32 value may lie in either precision: each reader casts it to its own.
    return Placed(
        tensor
        if result.dtype.name == "float32" and tensor.dtype.name == "float16" and node.op is not p.cast
        else s.writer.cast(tensor, dtype),
        order,
    )


def _exact(s: GraphScope, value: Value) -> OnnxTensor:
    return s.get(value, dtype=value.dtype)


def _truth(s: GraphScope, condition: Value) -> OnnxTensor:
    return s.writer.reshape(s.get(condition, dtype=BOOL), ())


def _finish_body(
    inner: GraphScope, name: str, inputs: list[onnx.ValueInfoProto], results: Sequence[tuple[OnnxTensor, int]]
) -> onnx.GraphProto:
    """A body's outputs must be its own, and all different. Only their ranks are declared."""
    outputs = []
    for tensor, rank in results:
        inner.writer.add("Identity", [tensor], [copy := inner.writer.fresh(tensor.dtype)])
        outputs.append(declare(copy, [None] * rank))
    return inner.writer.finish(name, inputs, outputs)


def _enter(s: GraphScope, region: Graph, operands: Sequence[Value]) -> GraphScope:
    """The region's last inputs stand for these outer values, which an ONNX body reads by name."""
    inner = s.inner(region)
    for argument, operand in zip(reversed(region.inputs), reversed(operands), strict=False):
        inner.placed[argument] = s.placed.get(operand) or Placed(_exact(s, operand), plain(operand.rank))
    return inner


def _write_branch(s: GraphScope, node: Node, results: list[OnnxTensor], unchecked: frozenset[Symbol]) -> None:
    bodies, condition = {}, _truth(s, node.inputs[0])
    for name, region in zip(("then_branch", "else_branch"), node.regions, strict=True):
        inner = _enter(s, region, node.inputs[1:])
        write_nodes(inner, unchecked)
        given = [(_exact(inner, x), x.rank) for x in region.outputs] or [(condition, 0)]
        bodies[name] = _finish_body(inner, name, [], given)
    s.writer.add("If", [condition], results, **bodies)


def _write_loop(s: GraphScope, node: Node, results: list[OnnxTensor], unchecked: frozenset[Symbol]) -> None:
    (region,), (condition, *operands), w = node.regions, node.inputs, s.writer
    inner = _enter(s, region, operands[len(results) :])
    inputs = [declare(w.fresh(INT64), ()), declare(w.fresh(BOOL), ())]
    for argument in region.inputs[: len(results)]:
        inner.take(argument, tensor := w.fresh(argument.dtype))
        inputs.append(declare(tensor, [None] * argument.rank))
    write_nodes(inner, unchecked)
    following = [(_truth(inner, region.outputs[0]), 0), *((_exact(inner, x), x.rank) for x in region.outputs[1:])]
    initial = [_exact(s, operand) for operand in operands[: len(results)]]
    w.add("Loop", [None, _truth(s, condition), *initial], results, body=_finish_body(inner, "turn", inputs, following))
