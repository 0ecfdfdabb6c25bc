"""Which nodes TensorRT cannot take, and why."""

from oarlock import primitives as p
from oarlock.backends.tensorrt.profiles import unprofiled
from oarlock.formats import onnx
from oarlock.ir import Expr, Node
from oarlock.ir.sizes import bounds
from oarlock.ir.types import BOOL, is_float

_DTYPES = ("bool", "int32", "int64", "float16", "float32")
_MOST_AXES = 8
_MOST_SORTED = 3840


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
    return onnx.refusal(node) or _missing_layer(node)


def _missing_layer(node: Node) -> str | None:
    op, attrs, result = node.op, node.attrs, node.output
    if op is p.random:
        return "TensorRT's random numbers would not follow the seed"
    if op in (p.bitwise_and, p.bitwise_or, p.bitwise_xor) and result.dtype != BOOL:
        return f"TensorRT has {op.name} for booleans only"
    if op in (p.matmul, p.conv, p.pool) and not is_float(result.dtype):
        return f"TensorRT has {op.name} for floats only"
    if op in (p.arg_reduce, p.softmax) and result.rank < 2:
        return f"TensorRT's {op.name} needs at least 2 axes"
    if op is p.scatter and attrs["kind"] != "set":
        return "TensorRT's scatter cannot combine elements"
    if op is p.argsort and bounds(result.shape[attrs["axis"]])[1] > _MOST_SORTED:
        return f"TensorRT sorts at most {_MOST_SORTED} elements"
    if op is p.conv and node.inputs[1].data is None:
        return "TensorRT needs a constant filter"
    if op is p.pool and attrs["dilations"] != (1, 1):
        return "TensorRT has no dilated pool"
    return None
