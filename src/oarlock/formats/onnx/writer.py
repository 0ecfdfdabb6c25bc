"""Collects the nodes of one ONNX graph. It shares repeated work, and drops what nothing reads."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import xxhash
from onnx import helper

from oarlock.errors import UnsupportedError
from oarlock.ir import Array, DType, Size
from oarlock.ir.types import BOOL, FLOAT32, FLOAT64, INT32, INT64, is_float

FLOAT16: DType = np.dtype(np.float16)
# A protobuf message ends at 2 GiB. This leaves room for the nodes.
MOST_WEIGHT_BYTES = 2**31 - 2**25

_TESTS = frozenset({"Equal", "Less", "LessOrEqual", "IsNaN"})
# ONNX Runtime's CPU provider has these for float32 alone.
_NO_FLOAT64 = frozenset(
    {"Acos", "Asin", "Asinh", "Atan", "AveragePool", "Conv", "Cos", "Erf", "GlobalAveragePool", "Resize", "Sinh", "Tan"}
)


@dataclass(frozen=True)
class OnnxTensor:
    name: str
    dtype: DType


def arithmetic_dtype(dtype: DType) -> DType:
    """The nearest dtype that holds every value of `dtype`, and that runtimes have their operators for."""
    if dtype in (FLOAT16, FLOAT32, FLOAT64, INT32, INT64):
        return dtype
    return FLOAT32 if is_float(dtype) else INT32 if dtype.itemsize < 4 else INT64


def element_code(dtype: DType) -> int:
    """The releases of onnx that go with protobuf 3.20 know no dtype for bfloat16."""
    return int(onnx.TensorProto.BFLOAT16 if dtype.name == "bfloat16" else helper.np_dtype_to_tensor_dtype(dtype))


def _weight(name: str, array: Array) -> onnx.TensorProto:
    return onnx.TensorProto(name=name, data_type=element_code(array.dtype), dims=array.shape, raw_data=array.tobytes())


def declare(tensor: OnnxTensor, shape: Sequence[Size | None] | None) -> onnx.ValueInfoProto:
    sizes = None if shape is None else [size if size is None or isinstance(size, int) else str(size) for size in shape]
    return helper.make_tensor_value_info(tensor.name, element_code(tensor.dtype), sizes)


class Writer:
    def __init__(self, opset: int, names: Iterator[str]) -> None:
        self.opset = opset
        # It starts the name of each new node, so that a runtime's messages and profiles can be traced back.
        self.label = ""
        self._names = names
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, Array] = {}
        self._known: dict[object, OnnxTensor] = {}
        self._checks: list[str] = []

    @staticmethod
    def avoiding(taken: Sequence[str], opset: int) -> Writer:
        return Writer(opset, (name for number in itertools.count() if (name := f"t{number}") not in taken))

    def inner(self) -> Writer:
        """For the body of a branch or a loop."""
        return Writer(self.opset, self._names)

    def fresh(self, dtype: DType) -> OnnxTensor:
        return OnnxTensor(next(self._names), dtype)

    def constant(self, data: Any, dtype: DType = INT64) -> OnnxTensor:
        with np.errstate(over="ignore"):
            array = np.asarray(data).astype(dtype, copy=False)
        key = (dtype, array.shape, xxhash.xxh3_128_digest(array.tobytes()))
        if key not in self._known:
            self._known[key] = self.unshared(array)
        return self._known[key]

    def unshared(self, array: Array) -> OnnxTensor:
        tensor = self.fresh(array.dtype)
        self._constants[tensor.name] = array
        return tensor

    def __call__(self, op: str, *inputs: OnnxTensor | float, dtype: DType | None = None, **attrs: Any) -> OnnxTensor:
        """Numbers and the result have the dtype of the first tensor, not counting the condition of a `Where`."""
        own = next(x.dtype for x in inputs[op == "Where" :] if isinstance(x, OnnxTensor))
        if own == FLOAT64 and op in _NO_FLOAT64:
            narrowed = [self.cast(x, FLOAT32) if isinstance(x, OnnxTensor) and x.dtype == own else x for x in inputs]
            return self.cast(self(op, *narrowed, dtype=None, **attrs), own)
        tensors = [x if isinstance(x, OnnxTensor) else self.constant(x, own) for x in inputs]
        key = (op, *tensors, repr(attrs), dtype)
        if key not in self._known:
            self._known[key] = self.fresh(dtype or (BOOL if op in _TESTS else own))
            self.add(op, tensors, [self._known[key]], **attrs)
        return self._known[key]

    def add(self, op: str, inputs: Sequence[OnnxTensor | None], outputs: Sequence[OnnxTensor], **attrs: Any) -> None:
        """The node as it is given: it is not shared, and may have any number of results."""
        names = [x.name if x else "" for x in inputs], [x.name for x in outputs]
        self._nodes.append(helper.make_node(op, *names, f"{self.label or op}/{next(self._names)}", **attrs))

    def cast(self, x: OnnxTensor, dtype: DType) -> OnnxTensor:
        if x.dtype == dtype:
            return x
        if x.name in self._constants:
            return self.constant(self._constants[x.name], dtype)
        return self("Cast", x, dtype=dtype, to=element_code(dtype))

    def reshape(self, x: OnnxTensor, shape: Sequence[int]) -> OnnxTensor:
        return self("Reshape", x, self.constant(shape))

    def reduce(self, op: str, x: OnnxTensor, axes: Sequence[int]) -> OnnxTensor:
        if op == "ReduceSum" or self.opset >= 18:
            return self(op, x, self.constant(axes))
        return self(op, x, axes=list(axes))

    def require(self, holds: OnnxTensor, message: str) -> None:
        """ONNX has no assertion, but a runtime fails on an index that is out of range, and names the node."""
        index = self.cast(self("Not", holds), INT64)
        self.label, label = message, self.label
        self.keep(self("Gather", self.constant([0]), index))
        self.label = label

    def keep(self, check: OnnxTensor) -> None:
        """Its node is written although nothing reads it."""
        self._checks.append(check.name)

    def finish(
        self, name: str, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]
    ) -> onnx.GraphProto:
        needed, nodes = {*self._checks, *(output.name for output in outputs)}, []
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.output):
                nodes.append(node)
                needed.update(_names_read(node))
        constants = {name: array for name, array in self._constants.items() if name in needed}
        size = sum(array.nbytes for array in constants.values()) + sum(node.ByteSize() for node in nodes)
        if size > MOST_WEIGHT_BYTES:
            raise UnsupportedError(f"an ONNX file holds up to 2 GiB, but the weights take {size / 2**30:.2f} GiB")
        weights = [_weight(name, array) for name, array in constants.items()]
        return helper.make_graph(nodes[::-1], name, inputs, outputs, weights)


def _names_read(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _names_read(inner)
