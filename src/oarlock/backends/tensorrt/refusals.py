"""Which nodes TensorRT cannot take, and why."""

from oarlock.backends.tensorrt.profiles import unprofiled
from oarlock.formats import onnx
from oarlock.ir import Expr, Node

_DTYPES = ("bool", "int32", "int64", "float16", "float32")
_MOST_AXES = 8


def refusal(node: Node) -> str | None:
    values = (*node.inputs, *node.outputs)
    for value in values:
        if value.dtype.name not in _DTYPES:
            return f"TensorRT does not compute in {value.dtype}"
        if value.rank > _MOST_AXES:
            return f"TensorRT's tensors have at most {_MOST_AXES} axes"
    attrs = [item for attr in node.attrs.values() for item in (attr if isinstance(attr, tuple) else [attr])]
    sizes = [size for value in values for size in value.shape] + [item for item in attrs if isinstance(item, Expr)]
    if symbols := unprofiled(sizes):
        return f"the size {symbols[0].name} has no profile"
    return onnx.refusal(node)
