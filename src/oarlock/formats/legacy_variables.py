"""The variables of a legacy program. They can be written many times; each write becomes a value."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from oarlock.errors import ModelError
from oarlock.formats.arrays import Arrays, Content, TensorArray
from oarlock.formats.draft import Draft
from oarlock.formats.schema import DENSE_TENSOR_KIND, TENSOR_ARRAY_KIND, dtype_from_code
from oarlock.ir import Graph, Origin, Value
from oarlock.operators import OPERATORS


def slots_of(slots: Any) -> dict[str, list[str]]:
    return {slot.name: list(slot.variables) for slot in slots}


class Variables:
    def __init__(self, draft: Draft, blocks: Any) -> None:
        self.draft = draft
        self.arrays = Arrays(draft)
        self.current: ChainMap[str, Content] = ChainMap()
        self._declared = {variable.name: variable for block in reversed(blocks) for variable in block.vars}
        for variable in blocks[0].vars:
            if variable.persistable and variable.type.kind == DENSE_TENSOR_KIND:
                draft.parameters[variable.name] = self.write_tensor(variable.name)

    @contextmanager
    def within(self, body: Graph, writes: dict[str, Content]) -> Iterator[None]:
        """Meanwhile, nodes go to `body`, and whatever is written to `writes`."""
        self.current = self.current.new_child(writes)
        with self.draft.nested(body):
            yield
        self.current = self.current.parents

    def is_array(self, name: str) -> bool:
        return bool(self._declared[name].type.kind == TENSOR_ARRAY_KIND)

    def write(self, name: str) -> Content:
        if not self.is_array(name):
            return self.write_tensor(name)
        self.current[name] = self.arrays.new(name)
        return self.current[name]

    def write_tensor(self, name: str) -> Value:
        tensor = self._declared[name].type.dense.tensor
        value = Value(self.draft.tensor_type(lambda: dtype_from_code(tensor.data_type), tensor.dims), name)
        self.current[name] = value
        return value

    def read(self, name: str, operator: str) -> Content:
        if name in self.current or self.is_array(name):
            return self.read_or_fill(name)
        if self._declared[name].type.kind != DENSE_TENSOR_KIND:
            self.draft.refuse(f"{operator} reading {name!r}, which is no dense tensor")
        # The body of a refused operator may be what writes it.
        if not self.draft.is_refused:
            raise ModelError(f"{self.draft.path} is damaged: {operator} reads {name!r}, which nothing writes")
        return self.write(name)

    def read_tensor(self, name: str, operator: str) -> Value:
        content = self.read(name, operator)
        if isinstance(content, TensorArray):
            self.draft.refuse(f"{operator} of a tensor array")
            return content.data
        return content

    def read_or_fill(self, name: str) -> Content:
        """No operator creates an array. And a tensor that only a body writes needs a value for when that is skipped."""
        if name not in self.current:
            if self.is_array(name):
                self.current[name] = self.arrays.create(name)
            else:
                value = self.write_tensor(name)
                shape = [1 if size == -1 else size for size in value.shape]
                zeros = {"shape": shape, "value": 0, "dtype": value.dtype}
                self.draft.add(OPERATORS["full"], zeros, [value], Origin("fill_constant", name))
        return self.current[name]
