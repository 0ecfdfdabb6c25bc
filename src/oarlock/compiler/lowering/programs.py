"""Walks a program, and the bodies of its branches and loops, and calls each operator."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

from oarlock import primitives as p
from oarlock.compiler.lowering.regions import RegionBuilder
from oarlock.compiler.lowering.size_ranges import spans_in
from oarlock.compiler.tensorrt_rules import marked_origin
from oarlock.errors import InputError, OarlockError, OperandError, UnsupportedError
from oarlock.ir import Expr, Graph, Node, Size, Symbol, TensorType, Value
from oarlock.ir.builder import DependsOnDataError, active_builder
from oarlock.ir.guards import Sample, value_in
from oarlock.ir.regions import graphs_in, needed_nodes
from oarlock.ir.rewrite import remove_dead_nodes
from oarlock.ir.sizes import symbols_of
from oarlock.operators import Operator
from oarlock.operators.control.control_flow import WHILE
from oarlock.options.profile import Profile
from oarlock.primitives import Control


def lower(
    program: Graph,
    profiles: Mapping[str, Profile] | None = None,
    shapes: Sequence[tuple[int, ...]] | None = None,
    lessons: Sequence[Sample] = (),
    for_export: bool = False,
) -> Graph:
    """Unknown sizes become symbols of at least 1, within `profiles`.

    An operator that cannot be lowered for a reason that may lie in the data becomes a `fail` node.

    Args:
        shapes: Those of an input that the graph must serve. If one is empty, every unknown size may be 0.
        lessons: The sizes at which guards have failed while that input ran, the latest last.
        for_export: The graph will have no variants, and every refusal becomes a `fail` node.
    """
    sample = dict(lessons[-1]) if lessons else {}
    builder = RegionBuilder(None, "", sample, lessons)
    builder.must_agree = for_export
    least = 0 if any(0 in shape for shape in shapes or ()) else 1
    for position, declared in enumerate(program.inputs):
        profile, shape = (profiles or {}).get(declared.name), shapes[position] if shapes else None
        sample |= {f"{declared.name}.dim{axis}": size for axis, size in enumerate(shape or ())}
        value = Value(declared.type.with_shape(_input_sizes(declared, profile, shape, least)), declared.name)
        builder.check_bytes(value.type, f"as input {declared.name!r}, ")
        builder.symbols.update(symbol for size in value.shape if isinstance(size, Expr) for symbol in size.symbols)
        builder.graph.inputs.append(value)
        if profile and profile.values:
            builder.ranges[value] = profile.values
    graph = builder.graph
    with builder.active():
        graph.outputs = _Walk(for_export).lower(builder, program, graph.inputs, program.outputs)
    graph.output_names = list(program.output_names)
    remove_dead_nodes(graph)
    return graph


def lower_function(function: Callable[[Sequence[Value]], list[Value]], types: Sequence[TensorType]) -> Graph:
    """For one that calls operators or `call_program`. It takes the cases that suit the symbols' likely values."""
    builder = RegionBuilder(None, "", {})
    builder.symbols.update(symbol for type in types for size in type.shape for symbol in symbols_of(size))
    graph = builder.graph
    graph.inputs = list(map(Value, types))
    with builder.active():
        graph.outputs = function(graph.inputs)
    for error in failures_in(graph, with_regions=False):
        raise error
    remove_dead_nodes(graph)
    return graph


def call_program(program: Graph, operands: Sequence[Value]) -> list[Value]:
    builder = active_builder()
    assert isinstance(builder, RegionBuilder)
    return _Walk(for_export=False).lower(builder, program, operands, program.outputs)


def failures_in(graph: Graph, with_regions: bool = True) -> Iterator[OarlockError]:
    graphs = graphs_in(graph) if with_regions else [graph]
    return (node.attrs["error"] for each in graphs for node in each.nodes if node.op is Control.fail)


def _input_sizes(declared: Value, profile: Profile | None, shape: Sequence[int] | None, least: int) -> Iterator[Size]:
    for axis, size in enumerate(declared.shape):
        name = f"{declared.name}.dim{axis}"
        if profile:
            span = spans_in(profile)[axis]
            yield span.low if span.low == span.high else span.symbol(name, least, math.inf).size
        else:
            is_declared = isinstance(size, int) and size >= 0 and (shape is None or shape[axis] == size)
            yield size if is_declared else Symbol(name, least).size


class _Lowered(dict[Value, Value]):
    """What each value of a program has become. A constant is entered when it is first needed."""

    def __missing__(self, value: Value) -> Value:
        if value.data is None:
            if value.node is None:
                raise OperandError(f"{value.name!r} is read where nothing has written it")
            raise UnsupportedError(f"{value.node.origin}: a result that only training needs is used")
        return self.setdefault(value, Value.constant(value.data, value.name))


class _Walk:
    def __init__(self, for_export: bool) -> None:
        self._for_export = for_export

    def lower(
        self, builder: RegionBuilder, program: Graph, operands: Sequence[Value | None], outputs: Sequence[Value]
    ) -> list[Value]:
        """Only what the `outputs` need. Exporters give a loop a result for every variable that it assigns."""
        lowered = _Lowered((own, given) for own, given in zip(program.inputs, operands, strict=True) if given)
        nodes, prefix = needed_nodes(program, outputs), f"{builder.stem}." if builder.stem else ""
        wanted = {*outputs, *(value for node in nodes for value in node.inputs)}
        for number, node in enumerate(nodes):
            builder.origin = node.origin
            builder.start(f"{prefix}{node.op.name}_{number}")
            try:
                if not node.regions:
                    results = _call(builder, node, [lowered[value] for value in node.inputs])
                    lowered.update(zip(node.outputs, results, strict=False))
                else:
                    builder.names_unset = node.attrs.get("names_unset", False)
                    lowered |= (self._loop if node.op is WHILE else self._branch)(builder, node, lowered, wanted)
            except (OperandError, UnsupportedError) as error:
                if self._is_final(builder, error):
                    raise
                lowered.update(zip(node.outputs, builder.fail(error, [x.type for x in node.outputs]), strict=True))
        return [lowered[value] for value in outputs]

    def _is_final(self, builder: RegionBuilder, error: OarlockError) -> bool:
        if self._for_export or builder.failure or isinstance(error, DependsOnDataError):
            return False
        # A region need not be valid for the inputs that skip it, and what was assumed of data may be wrong.
        return isinstance(error, UnsupportedError) or not (builder.outer or builder.has_read)

    def _branch(
        self, builder: RegionBuilder, node: Node, lowered: _Lowered, wanted: Collection[Value]
    ) -> dict[Value, Value]:
        kept = [position for position, value in enumerate(node.outputs) if value in wanted]
        condition, *operands = (lowered[value] for value in node.inputs)
        sides = [
            partial(self.lower, program=side, operands=operands, outputs=[side.outputs[n] for n in kept])
            for side in node.regions
        ]
        results = [node.outputs[position] for position in kept]
        return dict(zip(results, builder.branch(condition, sides, [x.type for x in results]), strict=True))

    def _loop(
        self, builder: RegionBuilder, node: Node, lowered: _Lowered, wanted: Collection[Value]
    ) -> dict[Value, Value]:
        (body,), count = node.regions, len(node.outputs)
        condition, *operands = (lowered[value] for value in node.inputs)
        live = _live(body, [position for position, value in enumerate(node.outputs) if value in wanted], count)
        carried = [position for position in live if body.outputs[1 + position] is not body.inputs[position]]

        def turn(inner: RegionBuilder, values: list[Value]) -> list[Value]:
            given = dict(enumerate(operands)) | dict(zip(carried, values, strict=True))
            outputs = [body.outputs[0], *(body.outputs[1 + position] for position in carried)]
            return self.lower(inner, body, list(given.values()), outputs)

        declared = [body.inputs[position].type for position in carried]
        results = builder.loop(condition, [operands[position] for position in carried], turn, declared)
        return dict(zip(node.outputs, operands, strict=False)) | {
            node.outputs[position]: result for position, result in zip(carried, results, strict=True)
        }


def _live(body: Graph, wanted: list[int], count: int) -> list[int]:
    """The positions of the carried values that the wanted ones, or the condition, depend on."""
    outputs = [body.outputs[0], *(body.outputs[1 + position] for position in wanted)]
    used = {*outputs, *(value for node in needed_nodes(body, outputs) for value in node.inputs)}
    live = [position for position in range(count) if position in wanted or body.inputs[position] in used]
    return live if live == wanted else _live(body, live, count)


def _call(builder: RegionBuilder, node: Node, inputs: Sequence[Value]) -> list[Value]:
    """Some operators take an empty tensor only if they can see that it is empty."""
    builder.origin = marked_origin(node, inputs)
    try:
        return _call_operator(node, inputs)
    except OperandError:
        emptied = [p.reshaped(x, [_seen_if_zero(builder, size) for size in x.shape]) for x in inputs]
        if emptied == inputs:
            raise
        return _call_operator(node, emptied)


def _seen_if_zero(builder: RegionBuilder, size: Size) -> Size:
    return (
        builder.fix(size, "an empty size") if isinstance(size, Expr) and value_in(builder.sample, size) == 0 else size
    )


def _call_operator(node: Node, inputs: Sequence[Value]) -> list[Value]:
    assert isinstance(node.op, Operator)
    try:
        return node.op.call(inputs, node.attrs)
    except UnsupportedError as error:
        raise type(error)(f"{node.origin}: {error}") from None
    except InputError:
        raise
    except (OarlockError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        # Attributes come from the file, so one of the wrong kind can trip an operator anywhere.
        message = f"{node.origin} on {', '.join(str(value.type) for value in inputs) or 'no operand'}: {error}"
        raise OperandError(message) from error
