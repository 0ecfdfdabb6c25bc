"""Writes Paddle's files by hand, without Paddle and without Oarlock's readers."""

import json
import struct

import numpy as np

# Each dtype's number in the legacy format, and its tag in PIR.
ELEMENTS = {
    "bool": (0, "bool"),
    "int32": (2, "i32"),
    "int64": (3, "i64"),
    "float32": (5, "f32"),
    "uint8": (20, "ui8"),
    "int8": (21, "i8"),
    "complex64": (23, "c64"),
    "float8": (32, "f8e4m3fn"),
}


def _varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, value):
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _tensor_description(dtype, shape):
    return _field(1, ELEMENTS[str(dtype)][0]) + b"".join(_field(2, size) for size in shape)


def weights_bytes(parameters):
    """The content of a `.pdiparams` file for arrays given by name."""
    records = []
    for _, array in sorted(parameters.items()):
        description = _tensor_description(array.dtype, array.shape)
        records += [struct.pack("<IQIi", 0, 0, 0, len(description)), description, array.tobytes()]
    return b"".join(records)


class _Model:
    def __init__(self):
        self.parameters = {}
        self.output_count = 0

    def save(self, folder, name="inference"):
        """Returns the graph file."""
        folder.mkdir(parents=True, exist_ok=True)
        if self.parameters:
            (folder / f"{name}.pdiparams").write_bytes(weights_bytes(self.parameters))
        graph = folder / f"{name}{self.suffix}"
        graph.write_bytes(self.graph_bytes())
        return graph


class PirModel(_Model):
    """Values are the numbers that the methods return."""

    suffix = ".json"

    def __init__(self, version=4):
        super().__init__()
        self.version = version
        self.ops = []

    def _result(self, dtype, shape):
        element = {"#": f"0.t_{ELEMENTS[str(dtype)][1]}"}
        return {"%": len(self.ops) + 1, "TT": {"#": "0.t_dtensor", "D": [element, list(shape), "NCHW", [], 0]}}

    def input(self, name, shape, dtype="float32"):
        return self.op("data", result=(dtype, shape), name=name)

    def parameter(self, name, array):
        self.parameters[name] = array
        self.ops.append({"#": "p", "A": [0, 1, 1, name], "O": self._result(array.dtype, array.shape), "OA": [1, 0, 1]})
        return len(self.ops)

    def op(self, operator, *operands, result=("float32", [-1]), **attrs):
        """An attribute is a plain value, or a dict that is already tagged."""
        self.ops.append(
            {
                "#": f"1.{operator}",
                "A": [{"N": name, "AT": _pir_attribute(value)} for name, value in attrs.items()],
                "I": [{"%": operand} for operand in operands],
                "O": [self._result(*result)],
            }
        )
        return len(self.ops)

    def output(self, value):
        self.op("fetch", value, name=f"fetch_name_{self.output_count}", col=self.output_count)
        self.output_count += 1

    def graph_bytes(self):
        block = {"#": "block_0", "args": [], "ops": self.ops}
        header = {"magic": "pir", "trainable": True, "version": self.version}
        program = {"regions": [{"#": "region_0", "blocks": [block]}]}
        return json.dumps({"base_code": header, "program": program}, indent=1).encode()


def _pir_attribute(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return {"#": "0.a_array", "D": list(map(_pir_attribute, value))}
    return {"#": {bool: "0.a_bool", int: "0.a_i32", float: "0.a_f32", str: "0.a_str"}[type(value)], "D": value}


class LegacyModel(_Model):
    """Values are the names that the methods return."""

    suffix = ".pdmodel"

    def __init__(self):
        super().__init__()
        self.variables = [
            _field(1, name) + _field(2, _field(1, kind)) + _field(3, 1) for name, kind in (("feed", 9), ("fetch", 10))
        ]
        self.ops = []
        self.input_count = 0

    def declare(self, name, dtype, shape, persistable=False):
        type = _field(1, 7) + _field(3, _field(1, _tensor_description(dtype, shape)))
        self.variables.append(_field(1, name) + _field(2, type) + _field(3, persistable))
        return name

    def _append(self, operator, inputs, outputs, attrs):
        fields = [
            _field(number, _field(1, slot) + _field(2, name))
            for number, slots in ((1, inputs), (2, outputs))
            for slot, name in slots.items()
        ]
        fields.append(_field(3, operator))
        fields += [_field(4, _field(1, name) + _legacy_attribute(value)) for name, value in attrs.items()]
        self.ops.append(b"".join(fields))

    def input(self, name, shape, dtype="float32"):
        self._append("feed", {"X": "feed"}, {"Out": self.declare(name, dtype, shape)}, {"col": self.input_count})
        self.input_count += 1
        return name

    def parameter(self, name, array):
        self.parameters[name] = array
        return self.declare(name, array.dtype, array.shape, persistable=True)

    def op(self, operator, inputs, slot="Out", into=None, **attrs):
        """`inputs` maps slots to names. `into` is a variable to overwrite."""
        name = into or self.declare(f"{operator}_{len(self.ops)}", "float32", [-1])
        self._append(operator, inputs, {slot: name}, attrs)
        return name

    def output(self, name):
        self._append("fetch", {"X": name}, {"Out": "fetch"}, {"col": self.output_count})
        self.output_count += 1

    def graph_bytes(self):
        fields = [_field(1, 0), _field(2, -1), *(_field(3, v) for v in self.variables)]
        return _field(1, b"".join(fields + [_field(4, op) for op in self.ops]))


def _legacy_attribute(value):
    if isinstance(value, list):
        kind, number = (4, 7) if value and isinstance(value[0], float) else (3, 6)
        return _field(2, kind) + b"".join(_field(number, item) for item in value)
    kind, number = {int: (0, 3), float: (1, 4), str: (2, 5), bool: (6, 10)}[type(value)]
    return _field(2, kind) + _field(number, value)


def affine_model(suffix, weight, bias):
    """`x @ weight + bias`. The names sort in another order than they are declared, and than their numbers."""
    model = PirModel() if suffix == ".json" else LegacyModel()
    x = model.input("x", [-1, len(weight)])
    w, b = model.parameter("a_2", np.float32(weight)), model.parameter("a_10", np.float32(bias))
    if suffix == ".json":
        model.output(model.op("add", model.op("matmul", x, w, transpose_x=False, transpose_y=False), b))
    else:
        model.output(model.op("elementwise_add", {"X": model.op("matmul_v2", {"X": x, "Y": w}), "Y": b}))
    return model


def nested_branches(depth):
    """Negates `x` if `flag` is set, which it asks `depth` times over, as a chain of `elif` would."""
    model = PirModel()
    x, flag = model.input("x", [-1]), model.input("flag", [1], "bool")
    inner = model.op("scale", x, model.op("full", shape=[1], value=-1.0, dtype={"#": "1.a_dtype", "D": "float32"}))
    body = [model.ops.pop(-2), model.ops.pop()]
    for number in range(100, 100 + depth):
        sides = [[*ops, {"#": "2.yield", "I": [{"%": given}], "O": []}] for ops, given in ((body, inner), ([], x))]
        regions = [{"blocks": [{"args": [], "ops": ops}]} for ops in sides]
        result = model._result("float32", [-1]) | {"%": number}
        body, inner = [{"#": "1.if", "I": [{"%": flag}], "O": [result], "regions": regions}], number
    model.ops += body
    model.output(inner)
    return model
