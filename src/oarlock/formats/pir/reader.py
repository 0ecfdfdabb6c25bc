"""Reads a PIR `.json` graph, of versions 1 to 4.

The versions differ in the width of some attributes, which Python's numbers hide.
"""

import json
from collections.abc import Iterator
from typing import Any

from oarlock.errors import ModelError, UnsupportedError
from oarlock.formats.drafting.arrays import Arrays, Content, TensorArray, tensors_of
from oarlock.formats.drafting.control import Body, add_control
from oarlock.formats.drafting.draft import Draft
from oarlock.formats.files import CURE
from oarlock.formats.pir.signatures import parameter_name
from oarlock.formats.schema import DTYPE_NAMES
from oarlock.ir import DType, Graph, Origin, TensorType, Value
from oarlock.ir.limits import check_operator_count, too_deep
from oarlock.ir.types import FLOAT32, dtype_named
from oarlock.operators import OPERATORS

VERSIONS = range(1, 5)

_ELEMENTS = {
    "0.t_bool": "bool",
    "0.t_i8": "int8",
    "0.t_ui8": "uint8",
    "0.t_i16": "int16",
    "0.t_i32": "int32",
    "0.t_i64": "int64",
    "0.t_f16": "float16",
    "0.t_bf16": "bfloat16",
    "0.t_f32": "float32",
    "0.t_f64": "float64",
    "0.t_c64": "complex64",
    "0.t_c128": "complex128",
}
# Labels, and advice on where Paddle should run a node. They do not change its result.
_LABELS = {"struct_name", "place", "stop_gradient", "persistable", "op_callstack", "op_namescope", "op_role"}
_Operand = Content | list[Value] | None
# A name that ends in an underscore overwrites its first operand with its first result, but for these.
_OVERWRITTEN = {"1.assign_out_": 1, "1.where_": 1, "1.array_pop": 0}
# These overwrite only statistics, and only in training.
_STATISTICS = ("batch_norm", "quantize", "moving_average", "rnn")


def read_pir(content: bytes, path: str) -> Draft:
    # Each operator lists its results under this key. Parsed, the text takes ten times the memory.
    check_operator_count(path, content.count(b'"O":'))
    try:
        document = json.loads(content)
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        raise ModelError(f"{path} is damaged or cut short: it is not valid JSON ({error}); {CURE}") from None
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise ModelError(f"{path} is JSON, but not a Paddle graph")
    if header.get("version") not in VERSIONS:
        raise UnsupportedError(f"PIR version {header.get('version')!r} is not supported; 1 to 4 are")
    reader = _Reader(Draft(path))
    for op in document["program"]["regions"][0]["blocks"][0]["ops"]:
        reader.read(op)
    reader.arrays.settle()
    return reader.draft


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        # Id 0 is an omitted operand.
        self.values: dict[int, _Operand] = {0: None}
        self.arrays = Arrays(draft)
        # The result of an in-place operator is another id for the operand that it overwrites.
        self._aliases: dict[int, int] = {}

    def read(self, op: dict[str, Any]) -> None:
        if op["#"] == "p":
            name, is_persistable = op["A"][3], op.get("OA", [1])[0]
            if "dropout_state" in name and not is_persistable:
                # A recurrent layer's scratch space for training. The weights file has no record for it.
                self.values[op["O"]["%"]] = None
                return
            parameter = Value(self._tensor_type(op["O"]["TT"]), name)
            self.values[op["O"]["%"]] = self.draft.parameters.setdefault(name, parameter)
            return
        operands = self._operands(op)
        results = op.get("O", [])
        self._note_alias(op)
        try:
            listed = [attr for attr in op.get("A", ()) if attr["N"] not in _LABELS]
            attrs = {parameter_name(attr["N"]): _attribute(attr["AT"]) for attr in listed}
        except UnsupportedError as error:
            self.draft.refuse(f"{_operator_name(op)}, where {error}")
            self._define(results)
            return
        match op["#"]:
            case "0.combine":
                self.values[results[0]["%"]] = operands
            case "0.split":
                self.values.update(zip([result["%"] for result in results], operands[0], strict=True))
            case "0.slice":
                self.values[results[0]["%"]] = operands[0][attrs["index"]]
            case "1.data":
                (value,) = self._define(results)
                if not isinstance(value, Value):
                    raise UnsupportedError(f"the input {attrs['name']!r} is not a single tensor")
                value.name = attrs["name"]
                self.draft.graph.inputs.append(value)
            case "1.fetch":
                if not isinstance(operands[0], Value):
                    raise UnsupportedError(f"the output {attrs['name']!r} is not a single tensor")
                self.values[results[0]["%"]] = operands[0]
                self.draft.add_output(attrs["col"], attrs["name"], operands[0])
            case "1.assign_out_" | "1.assign_array" | "1.assign_array_":
                self.values[self._root(results[0]["%"])] = operands[0]
            case "1.create_array":
                self.values[results[0]["%"]] = self.arrays.create(f"%{results[0]['%']}")
            case "1.if" | "1.while":
                self._read_control(op, operands)
            case _:
                self._read_operator(op, operands, attrs)

    def _read_control(self, op: dict[str, Any], operands: list[Any]) -> None:
        """An outer value that a body overwrites becomes one more result, and in a loop one more carried value."""
        name = _operator_name(op)
        changed = [number for number in dict.fromkeys(self._overwritten_within(op)) if number in self.values]
        before: list[Any] = [self.values[number] for number in changed]
        bodies = []
        for region in op["regions"]:
            seen = list(map(self.arrays.like, before)) if name == "while" else before
            self.values.update(zip(changed, seen, strict=True))
            graph, takes, gives = self._read_body(region["blocks"])
            after: list[Any] = [self.values[number] for number in changed]
            bodies.append(Body(graph, [*takes, *seen] if name == "while" else [], [*gives, *after]))
        finals = list(map(self.arrays.like, before))
        self.values.update(zip(changed, finals, strict=True))
        results = [*self._define(op.get("O", [])), *finals]
        if not all(isinstance(found, Content) for found in (*operands, *(x for body in bodies for x in body.gives))):
            self.draft.refuse(f"{name} over lists of tensors")
        else:
            origin = Origin(name, tensors_of(results)[0].name if results else "")
            add_control(self.draft, self.arrays, operands[0], [*operands[1:], *before], bodies, results, origin)

    def _read_body(self, blocks: list[dict[str, Any]]) -> Body:
        graph, takes, gives = Graph(), [], []
        with self.draft.nested(graph):
            for block in blocks:
                takes = self._define([{"%": argument["#"], "TT": argument["TT"]} for argument in block["args"]])
                for op in block["ops"]:
                    if op["#"] == "2.yield":
                        gives = self._operands(op)
                    else:
                        self.read(op)
        return Body(graph, takes, gives)

    def _root(self, number: int) -> int:
        return self._aliases.get(number, number)

    def _note_alias(self, op: dict[str, Any]) -> int:
        """The id of the value that the op overwrites, or 0."""
        is_in_place = op["#"].endswith("_") and not any(word in op["#"] for word in _STATISTICS)
        position = _OVERWRITTEN.get(op["#"], 0 if is_in_place else None)
        if position is None or not op.get("I") or not (number := self._root(op["I"][position]["%"])):
            return 0
        self._aliases[op["O"][0]["%"]] = number
        return number

    def _overwritten_within(self, op: dict[str, Any]) -> Iterator[int]:
        return filter(None, map(self._note_alias, _ops_within(op)))

    def _operands(self, op: dict[str, Any]) -> list[Any]:
        return [self.values[self._root(operand["%"])] for operand in op.get("I", ())]

    def _read_operator(self, op: dict[str, Any], operands: list[_Operand], attrs: dict[str, Any]) -> None:
        name = _operator_name(op)
        results = self._define(op.get("O", []))
        origin = Origin(name, tensors_of(results)[0].name if results else "")
        operator = OPERATORS.get(name) if op["#"].startswith("1.") else None
        if operator is None:
            self.draft.refuse(name)
            for inner in _ops_within(op):
                if inner["#"].startswith("1.") and _operator_name(inner) not in OPERATORS:
                    self.draft.refuse(_operator_name(inner))
        elif operator.operands[:2] == ["data", "table"] and isinstance(operands[0], TensorArray):
            arguments = dict(zip(operator.operands[2:], operands[1:], strict=True)) | attrs
            self.arrays.apply(name, operands[0], arguments, results, origin)
        elif any(isinstance(found, TensorArray) for found in (*operands, *results)):
            self.draft.refuse(f"{name} of a tensor array")
        elif len(operands) > len(operator.operands):
            self.draft.refuse(f"{name} with {len(operands)} operands")
        else:
            arguments = dict(zip(operator.operands, operands, strict=False)) | attrs
            self.draft.add(operator, arguments, tensors_of(results), origin)

    def _define(self, results: list[dict[str, Any]]) -> list[Content]:
        """The values for an op's results. A result that is a list gives one for each tensor."""
        defined: list[Content] = []
        for result in results:
            name, type = f"%{result['%']}", result["TT"]
            found: Content | list[Value]
            if type["#"] == "0.t_vec":
                found = [Value(self._tensor_type(item), name) for item in type["D"]]
            elif type["#"] == "1.t_dense_tensor_array":
                found = self.arrays.new(name)
            else:
                found = Value(self._tensor_type(type), name)
            self.values[self._root(result["%"])] = found
            defined += found if isinstance(found, list) else [found]
        return defined

    def _tensor_type(self, type: dict[str, Any]) -> TensorType:
        if type["#"] != "0.t_dtensor":
            # An absent result, or one of an operator that is about to be refused.
            return TensorType(FLOAT32, ())
        element, shape = type["D"][:2]
        return self.draft.tensor_type(
            lambda: _dtype(_ELEMENTS.get(element["#"], element["#"])), [*map(_integer, shape)]
        )


def _ops_within(op: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for inner in (inner for region in op.get("regions", ()) for block in region["blocks"] for inner in block["ops"]):
        yield inner
        yield from _ops_within(inner)


def _operator_name(op: dict[str, Any]) -> str:
    return str(op["#"]).partition(".")[2].removesuffix("_")


def _dtype(name: str) -> DType:
    if name not in DTYPE_NAMES.values():
        raise UnsupportedError(f"the element type {name!r} is not supported")
    return dtype_named(name)


def _integer(number: Any) -> int:
    """A tool that rewrites JSON may spell 1 as 1.0."""
    if int(number) != number or not -(2**63) <= number < 2**63:
        raise ValueError(f"{number!r} is no integer of 64 bits")
    return int(number)


def _attribute(attr: dict[str, Any]) -> Any:
    if "VD" in attr:
        return float(attr["VD"])
    data = attr.get("D")
    match attr["#"]:
        case "0.a_array":
            return [_attribute(item) for item in data or ()]
        case "0.a_i32" | "0.a_i64":
            return _integer(data)
        case "0.a_c64" | "0.a_c128":
            return complex(*attr["D"])
        case "1.a_intarray":
            return list(map(_integer, data or ()))
        case "1.a_scalar":
            return attr["D"][1]
        case "1.a_dtype":
            return None if attr["D"].startswith("Undefined") else _dtype(attr["D"])
    return data
