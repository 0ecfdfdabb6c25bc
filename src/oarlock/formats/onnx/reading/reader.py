"""Walks a model's graph, the bodies of its branches and loops, and the functions that it calls."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx.defs import OpSchema

from oarlock.errors import ModelError, OperandError, UnsupportedError
from oarlock.formats.drafting.draft import Draft
from oarlock.formats.files import CURE, ModelFiles, Reader
from oarlock.formats.onnx.reading import definitions
from oarlock.formats.onnx.reading.control import ControlReader
from oarlock.formats.onnx.reading.scope import STANDARD_DOMAIN, Scope, domain_of, opsets_of
from oarlock.formats.onnx.reading.tensors import Tensors, declared_shape, dtype_of
from oarlock.formats.onnx.writer import element_code
from oarlock.ir import Origin, TensorType, Value
from oarlock.ir.limits import MOST_NESTING, check_operator_count, too_deep
from oarlock.ir.types import FLOAT32, INT64, UNKNOWN
from oarlock.onnx_operators import ONNX_OPERATORS, OPSETS, steps
from oarlock.operators import Operator

# The first opset in which each has the form that is read.
CONTROL_OPERATORS = {"If": 1, "Loop": 1, "Scan": 9}
_DTYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "precision")
_CONSTANT_DTYPES = {"value_float": FLOAT32, "value_floats": FLOAT32, "value_int": INT64, "value_ints": INT64}


def parse_model(content: bytes, path: Path) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        raise ModelError(f"{path} is cut short, damaged, nested too deeply, or no ONNX model; {CURE}") from None
    # The opsets follow the graph, so a file that is cut between them lacks them.
    if not model.HasField("graph") or not model.opset_import:
        raise ModelError(f"{path} is cut short or is no ONNX model: it lacks its graph or its opsets; {CURE}")
    return model


def read_onnx(content: bytes, files: ModelFiles, read: Reader) -> Draft:
    model = parse_model(content, files.graph)
    newest = onnx.defs.onnx_opset_version()
    if not OPSETS[0] <= (opset := opsets_of(model).get(STANDARD_DOMAIN, newest)) <= newest:
        raise UnsupportedError(f"its opset is {opset}, and with this onnx package {OPSETS[0]} to {newest} are read")
    try:
        return _Reader(model, Draft(str(files.graph)), Tensors(files, read)).read()
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, OperandError) as error:
        raise ModelError(f"{files.graph} is not a valid model: {' '.join(str(error).split())}") from None


class _Reader:
    def __init__(self, model: onnx.ModelProto, draft: Draft, tensors: Tensors) -> None:
        self._model, self._draft, self._tensors = model, draft, tensors
        self._functions = {(domain_of(f.domain), f.name, f.overload): f for f in model.functions}
        # Only some functions' bodies, and the collections of loops, need the types before lowering.
        self._untyped: set[Value] = set()
        self._count = 0

    def read(self) -> Draft:
        graph, scope = self._model.graph, Scope(opsets_of(self._model))
        # Old models list their weights among the inputs.
        weights = {tensor.name for tensor in graph.initializer}
        for declared in (each for each in graph.input if each.name not in weights):
            scope.values[declared.name] = self._input(declared)
        for column, (declared, value) in enumerate(zip(graph.output, self._graph(graph, scope), strict=True)):
            if value.node and (shape := declared_shape(declared.type)) is not None:
                value.type = value.type.with_shape(shape)
            self._draft.add_output(column, declared.name, value)
        return self._draft

    def _input(self, declared: onnx.ValueInfoProto) -> Value:
        shape = declared_shape(declared.type)
        if shape is None:
            kind = "no tensor" if declared.type.WhichOneof("value") != "tensor_type" else "a tensor of unknown rank"
            self._draft.refuse(f"the input {declared.name!r}, which is {kind}")
            return self._unknown()
        type = self._draft.tensor_type(partial(dtype_of, declared.type.tensor_type.elem_type), shape)
        self._draft.graph.inputs.append(value := Value(type, declared.name))
        if set(shape) <= {UNKNOWN}:
            return value
        check, checked = Operator("input", steps.as_declared), Value(type, declared.name)
        self._draft.add(check, {"x": value, "shape": shape}, [checked], Origin("input", declared.name))
        return checked

    def _graph(self, graph: onnx.GraphProto, scope: Scope) -> list[Value]:
        if graph.sparse_initializer:
            raise UnsupportedError("sparse tensors are not supported")
        scope.values.update({tensor.name: self._constant(tensor) for tensor in graph.initializer})
        self._nodes(graph.node, scope)
        results = [self._value(scope, declared.name) for declared in graph.output]
        for declared, value in zip(graph.output, results, strict=True):
            if value in self._untyped and (element := declared.type.tensor_type.elem_type):
                value.type = self._typed(element).type
                self._untyped.remove(value)
        return results

    def _body(self, outer: Scope, graph: onnx.GraphProto, inputs: Sequence[Value]) -> list[Value]:
        scope = outer.inner()
        scope.values.update(zip((declared.name for declared in graph.input), inputs, strict=True))
        return self._graph(graph, scope)

    def _nodes(self, nodes: Sequence[onnx.NodeProto], scope: Scope) -> None:
        self._count += len(nodes)
        check_operator_count(self._draft.path, self._count)
        writes = Counter(name for node in nodes for name in node.output if name)
        if twice := [name for name, count in writes.items() if count > 1]:
            raise ModelError(f"{self._draft.path} is damaged: {twice[0]!r} is written twice")
        for node in map(scope.resolved, in_order(nodes)):
            inputs = [self._value(scope, name) if name else None for name in node.input]
            results = self._node(node, inputs, scope) or [self._unknown() for _ in node.output]
            for name, value in zip(node.output, results[: len(node.output)], strict=True):
                if name and value:
                    scope.values[name], value.name = value, value.name or scope.prefix + name

    def _value(self, scope: Scope, name: str) -> Value:
        if (value := scope.values.get(name)) is None:
            raise ModelError(f"{self._draft.path} is damaged: {name!r} is read where nothing has written it")
        return value

    def _node(self, node: onnx.NodeProto, inputs: list[Value | None], scope: Scope) -> Sequence[Value | None] | None:
        """None for one that is refused."""
        domain, name = domain_of(node.domain), node.op_type
        origin = origin_of(node, scope.prefix)
        if function := self._functions.get((domain, name, node.overload)):
            return self._call(function, node, inputs, scope, origin)
        opset = scope.opsets.get(domain, 0)
        if domain or not (schema := definitions.schema_of(name, opset)):
            return self._refuse(f"{domain}.{name}".removeprefix("."))
        if schema.since_version > OPSETS[-1] or opset < CONTROL_OPERATORS.get(name, 0):
            return self._refuse(f"{name} of opset {opset}")
        if name == "Constant":
            return self._literal(node)
        if name in CONTROL_OPERATORS:
            attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            return ControlReader(self._draft, origin, partial(self._body, scope)).read(inputs, attributes)
        node.domain = domain
        elements = {} if self._draft.has_refusal else definitions.result_elements(schema, node, self._elements(inputs))
        if operator := ONNX_OPERATORS.get(name):
            results = [self._typed(elements.get(output, 0)) for output in node.output]
            return self._operator(operator, schema, node, inputs, results, opset, origin)
        if self._draft.has_refusal and definitions.is_function(schema):
            return None
        if function := definitions.expansion(schema, node, opset, list(map(self._declared, inputs))):
            return self._call(function, node, inputs, scope, origin)
        return self._refuse(name)

    def _refuse(self, what: str) -> list[Value] | None:
        self._draft.refuse(what)
        return None

    def _operator(
        self,
        operator: Operator,
        schema: OpSchema,
        node: onnx.NodeProto,
        inputs: list[Value | None],
        results: list[Value],
        opset: int,
        origin: Origin,
    ) -> list[Value]:
        is_variadic = schema.inputs and schema.inputs[-1].option == OpSchema.FormalParameterOption.Variadic
        operands: Sequence[Any] = [inputs] if is_variadic else inputs
        arguments = {name: x for name, x in zip(operator.operands, operands, strict=False) if x is not None}
        if any(operands[len(operator.operands) :]):
            self._draft.refuse(f"{node.op_type} with {len(inputs)} inputs")
        for attribute in node.attribute:
            if attribute.name not in _DTYPE_ATTRIBUTES:
                arguments[attribute.name] = self._attribute(attribute)
            elif attribute.i:
                arguments[attribute.name] = self._typed(attribute.i).dtype
        count = max((number for number, name in enumerate(node.output, 1) if name), default=0)
        context = {"opset": opset, "outputs": len(results) if node.op_type == "Split" else count}
        arguments |= {name: number for name, number in context.items() if name in operator.signature.parameters}
        self._draft.add(operator, arguments, results, origin)
        return results

    def _call(
        self, function: onnx.FunctionProto, node: onnx.NodeProto, inputs: list[Value | None], outer: Scope, at: Origin
    ) -> list[Value | None]:
        if outer.depth == MOST_NESTING:
            raise too_deep(self._draft.path)
        attributes = {each.name: each for each in (*function.attribute_proto, *node.attribute)}
        scope = Scope({**outer.opsets, **opsets_of(function)}, attributes, f"{at.variable}/", outer.depth + 1)
        scope.values.update(dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False)))
        self._nodes(function.node, scope)
        return [scope.values.get(name) for name in function.output]

    def _literal(self, node: onnx.NodeProto) -> list[Value] | None:
        (attribute,) = node.attribute
        if attribute.name == "value":
            return [self._constant(attribute.t)]
        if attribute.name not in _CONSTANT_DTYPES:
            return self._refuse(f"Constant with {attribute.name!r}")
        return [Value.constant(np.array(self._attribute(attribute), _CONSTANT_DTYPES[attribute.name]))]

    def _constant(self, tensor: onnx.TensorProto) -> Value:
        try:
            return Value.constant(self._tensors.array_of(tensor), tensor.name)
        except UnsupportedError:
            return self._typed(tensor.data_type)

    def _attribute(self, attribute: onnx.AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if attribute.type == attribute.STRINGS:
            return [text.decode() for text in value]
        if attribute.type == attribute.TENSOR:
            return self._constant(value)
        return value.decode() if attribute.type == attribute.STRING else value

    def _typed(self, element: int) -> Value:
        return Value(self._draft.tensor_type(partial(dtype_of, element), ())) if element else self._unknown()

    def _unknown(self) -> Value:
        self._untyped.add(value := Value(TensorType(FLOAT32, ())))
        return value

    def _elements(self, values: Iterable[Value | None]) -> list[int]:
        return [element_code(x.dtype) if x and x not in self._untyped else 0 for x in values]

    def _declared(self, value: Value | None) -> onnx.TypeProto:
        (element,) = self._elements([value])
        return onnx.helper.make_tensor_type_proto(element, None) if element else onnx.TypeProto()


def origin_of(node: onnx.NodeProto, prefix: str = "") -> Origin:
    return Origin(node.op_type, prefix + next(filter(None, node.output), ""))


def in_order(nodes: Sequence[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Each after those that it reads from. The format asks for that order, but tools that edit graphs break it."""
    writers = {name: number for number, node in enumerate(nodes) for name in node.output if name}
    order: dict[int, onnx.NodeProto] = {}
    entered: set[int] = set()
    pending = list(reversed(range(len(nodes))))
    while pending:
        if (number := pending[-1]) in entered:
            order.setdefault(pending.pop(), nodes[number])
        else:
            entered.add(number)
            pending += {writers[name] for name in names_read(nodes[number]) if name in writers} - entered
    return list(order.values())


def names_read(node: onnx.NodeProto) -> set[str]:
    names = set(node.input)
    for body in (attribute.g for attribute in node.attribute if attribute.type == attribute.GRAPH):
        own = {each.name for each in body.input} | {each.name for each in body.initializer}
        own.update(name for each in body.node for name in each.output)
        names |= {each.name for each in body.output}.union(*map(names_read, body.node)) - own
    return names
