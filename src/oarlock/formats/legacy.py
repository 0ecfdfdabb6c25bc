"""Reads a legacy `.pdmodel` graph. Its variables can be written many times; each write becomes a value."""

from typing import Any

from google.protobuf.message import DecodeError

from oarlock.errors import ModelError, UnsupportedError
from oarlock.formats.draft import Draft
from oarlock.formats.legacy_table import TRANSLATIONS
from oarlock.formats.schema import ATTR_FIELDS, DENSE_TENSOR_KIND, ProgramDesc, dtype_from_code
from oarlock.formats.translation import translate
from oarlock.ir import Origin, Value
from oarlock.operators import OPERATORS


def read_legacy(content: bytes, path: str) -> Draft:
    try:
        program = ProgramDesc.FromString(content)
    except DecodeError:
        raise ModelError(f"{path} is damaged or cut short: it does not parse as a Paddle program") from None
    if not program.blocks:
        raise ModelError(f"{path} holds no program")
    reader = _Reader(Draft(path), program.blocks[0])
    for op in program.blocks[0].ops:
        reader.read(op)
    reader.draft.graph.inputs = [value for _, value in sorted(reader.feeds.items())]
    for op in (op for block in program.blocks[1:] for op in block.ops if op.type not in TRANSLATIONS):
        reader.draft.refuse(op.type)
    return reader.draft


class _Reader:
    def __init__(self, draft: Draft, block: Any) -> None:
        self.draft = draft
        self.variables = {variable.name: variable for variable in block.vars}
        self.feeds: dict[int, Value] = {}
        self.current: dict[str, Value] = {}
        for variable in block.vars:
            if variable.persistable and variable.type.kind == DENSE_TENSOR_KIND:
                draft.parameters[variable.name] = self._write(variable.name)

    def read(self, op: Any) -> None:
        inputs = {slot.name: list(slot.variables) for slot in op.inputs}
        outputs = {slot.name: list(slot.variables) for slot in op.outputs}
        if op.type not in (*TRANSLATIONS, "feed", "fetch"):
            self._refuse(op.type, outputs)
            return
        attrs = {attr.name: self._attribute(attr, op) for attr in op.attrs}
        if op.type == "feed":
            self.feeds[attrs["col"]] = self._write(outputs["Out"][0])
        elif op.type == "fetch":
            self.draft.add_output(attrs["col"], inputs["X"][0], self._read(inputs["X"][0], op))
        else:
            translation = TRANSLATIONS[op.type]
            slots = {slot: [self._read(name, op) for name in names] for slot, names in inputs.items()}
            try:
                operator, arguments = translate(translation, slots, attrs)
            except UnsupportedError as error:
                self._refuse(f"{op.type}, where {error}", outputs)
                return
            names = [name for slot in translation.results for name in outputs[slot]]
            results = [self._write(name) for name in names]
            self.draft.add(OPERATORS[operator], arguments, results, Origin(op.type, names[0]))

    def _refuse(self, what: str, outputs: dict[str, list[str]]) -> None:
        self.draft.refuse(what)
        for name in (name for names in outputs.values() for name in names):
            self._write(name)

    def _write(self, name: str) -> Value:
        tensor = self.variables[name].type.dense.tensor
        self.current[name] = Value(self.draft.tensor_type(lambda: dtype_from_code(tensor.data_type), tensor.dims), name)
        return self.current[name]

    def _read(self, name: str, op: Any) -> Value:
        if name in self.current:
            return self.current[name]
        if self.variables[name].type.kind != DENSE_TENSOR_KIND:
            self.draft.refuse(f"{op.type} reading {name!r}, which is no dense tensor")
        # The body of a refused loop or branch may be what writes it.
        if not self.draft.is_refused:
            raise ModelError(f"{self.draft.path} is damaged: {op.type} reads {name!r}, which nothing writes")
        return self._write(name)

    def _attribute(self, attr: Any, op: Any) -> Any:
        field = ATTR_FIELDS[attr.type]
        stored = getattr(attr, field)
        match field:
            case "var":
                return self._read(stored, op)
            case "vars":
                return [self._read(name, op) for name in stored]
            case "scalar":
                return _scalar(stored)
            case "scalars":
                return list(map(_scalar, stored))
        return stored if isinstance(stored, int | float | str) else list(stored)


def _scalar(scalar: Any) -> Any:
    return {1: scalar.b, 2: scalar.i, 3: scalar.r}[scalar.type]
