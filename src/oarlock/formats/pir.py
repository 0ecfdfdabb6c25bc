"""Reads a PIR `.json` graph, of versions 1 to 4.

The versions differ in the width of some attributes, which Python's numbers hide.
"""

import json
from typing import Any

from oarlock.errors import ModelError, UnsupportedError
from oarlock.formats.draft import Draft
from oarlock.formats.pir_signatures import parameter_name
from oarlock.formats.schema import DTYPE_NAMES
from oarlock.ir import DType, Graph, Origin, TensorType, Value
from oarlock.ir.types import FLOAT32, dtype_named
from oarlock.operators import OPERATORS
from oarlock.operators.control_flow import if_node, while_node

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
}
# Labels, and advice on where Paddle should run a node. They do not change its result.
_LABELS = {"struct_name", "place", "stop_gradient", "persistable", "op_callstack", "op_namescope", "op_role"}
_Operand = Value | list[Value] | None


def read_pir(content: bytes, path: str) -> Draft:
    try:
        document = json.loads(content)
    except ValueError as error:
        raise ModelError(f"{path} is damaged or cut short: it is not valid JSON ({error})") from None
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise ModelError(f"{path} is JSON, but not a Paddle graph")
    if header.get("version") not in VERSIONS:
        raise UnsupportedError(f"PIR version {header.get('version')!r} is not supported; 1 to 4 are")
    reader = _Reader(Draft(path))
    for op in document["program"]["regions"][0]["blocks"][0]["ops"]:
        reader.read(op)
    return reader.draft


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        # Id 0 is an omitted operand.
        self.values: dict[int, _Operand] = {0: None}

    def read(self, op: dict[str, Any]) -> None:
        if op["#"] == "p":
            name = op["A"][3]
            parameter = Value(self._tensor_type(op["O"]["TT"]), name)
            self.values[op["O"]["%"]] = self.draft.parameters.setdefault(name, parameter)
            return
        operands = self._operands(op)
        results = op.get("O", [])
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
                value.name = attrs["name"]
                self.draft.graph.inputs.append(value)
            case "1.fetch":
                if not isinstance(operands[0], Value):
                    raise UnsupportedError(f"the output {attrs['name']!r} is not a single tensor")
                self.values[results[0]["%"]] = operands[0]
                self.draft.add_output(attrs["col"], attrs["name"], operands[0])
            case "1.if" | "1.while":
                self._read_control(op, operands)
            case _:
                self._read_operator(op, operands, attrs)

    def _read_control(self, op: dict[str, Any], operands: list[Any]) -> None:
        name = _operator_name(op)
        bodies = [self._read_body(region["blocks"]) for region in op["regions"]]
        results = self._define(op.get("O", []))
        tensors = [*operands, *(value for body in bodies for value in body.outputs)]
        if not all(isinstance(value, Value) for value in tensors):
            self.draft.refuse(f"{name} over lists of tensors")
        elif results and not self.draft.is_refused:
            origin, (condition, *initial) = Origin(name, results[0].name), operands
            if name == "if":
                self.draft.graph.nodes.append(if_node(condition, bodies, results, origin))
            else:
                self.draft.graph.nodes.append(while_node(condition, initial, bodies[0], results, origin))

    def _read_body(self, blocks: list[dict[str, Any]]) -> Graph:
        with self.draft.nested() as body:
            for block in blocks:
                body.inputs = self._define([{"%": argument["#"], "TT": argument["TT"]} for argument in block["args"]])
                for op in block["ops"]:
                    if op["#"] == "2.yield":
                        body.outputs = self._operands(op)
                    else:
                        self.read(op)
        return body

    def _operands(self, op: dict[str, Any]) -> list[Any]:
        return [self.values[operand["%"]] for operand in op.get("I", ())]

    def _read_operator(self, op: dict[str, Any], operands: list[_Operand], attrs: dict[str, Any]) -> None:
        name = _operator_name(op)
        results = self._define(op.get("O", []))
        operator = OPERATORS.get(name) if op["#"].startswith("1.") else None
        if operator is None:
            self.draft.refuse(name)
            self._refuse_within(op)
        elif len(operands) > len(operator.operands):
            self.draft.refuse(f"{name} with {len(operands)} operands")
        else:
            arguments = dict(zip(operator.operands, operands, strict=False)) | attrs
            self.draft.add(operator, arguments, results, Origin(name, results[0].name if results else ""))

    def _define(self, results: list[dict[str, Any]]) -> list[Value]:
        """The values for an op's results. A result that is a list gives one for each tensor."""
        defined = []
        for result in results:
            number, type = result["%"], result["TT"]
            is_list = type["#"] == "0.t_vec"
            values = [Value(self._tensor_type(t), f"%{number}") for t in (type["D"] if is_list else [type])]
            self.values[number] = values if is_list else values[0]
            defined += values
        return defined

    def _tensor_type(self, type: dict[str, Any]) -> TensorType:
        if type["#"] != "0.t_dtensor":
            # An absent result, or one of an operator that is about to be refused.
            return TensorType(FLOAT32, ())
        element, shape = type["D"][:2]
        return self.draft.tensor_type(lambda: _dtype(_ELEMENTS.get(element["#"], element["#"])), list(map(int, shape)))

    def _refuse_within(self, op: dict[str, Any]) -> None:
        """Adds to the list what the bodies of a loop or a branch use."""
        for block in (block for region in op.get("regions", ()) for block in region["blocks"]):
            for inner in block["ops"]:
                if inner["#"].startswith("1.") and _operator_name(inner) not in OPERATORS:
                    self.draft.refuse(_operator_name(inner))
                self._refuse_within(inner)


def _operator_name(op: dict[str, Any]) -> str:
    # Values are single-assignment, so the in-place forms differ in name only.
    return str(op["#"]).partition(".")[2].removesuffix("_")


def _dtype(name: str) -> DType:
    if name not in DTYPE_NAMES.values():
        raise UnsupportedError(f"the element type {name!r} is not supported")
    return dtype_named(name)


def _attribute(attr: dict[str, Any]) -> Any:
    if "VD" in attr:
        return float(attr["VD"])
    data = attr.get("D")
    match attr["#"]:
        case "0.a_array":
            return [_attribute(item) for item in data or ()]
        case "1.a_scalar":
            return attr["D"][1]
        case "1.a_dtype":
            return None if attr["D"].startswith("Undefined") else _dtype(attr["D"])
    return data
