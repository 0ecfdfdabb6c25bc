"""The nodes for which every code generator has a kernel."""

import numpy as np

from oarlock import primitives as p
from oarlock.backends.device_neutral.lanewise import lanewise_refusal
from oarlock.codegen.types import SCALARS
from oarlock.ir import Node
from oarlock.ir.types import FLOAT32, static_shape

_FLOAT32_ONLY = (p.conv, p.matmul, p.pool, p.softmax, p.layer_norm, p.filter_gradient, p.pool_gradient)
_ALONG_AN_AXIS = (p.reduce, p.arg_reduce, p.scan, p.scatter)
_SELECTING = (p.argsort, p.rank, p.count_nonzero, p.first_nonzero, p.survivors, p.decay_scores)
_ANY_DTYPE = (*p.VIEWS, p.pad, p.concat, p.gather, p.iota, p.sizes, p.update_slice, *_ALONG_AN_AXIS, *_SELECTING)


def kernel_refusal(node: Node) -> str | None:
    for value in (*node.inputs, node.output):
        if value.dtype.name not in SCALARS:
            return f"there are no {value.dtype} kernels"
        if value.dtype == np.float16 and node.op in _ALONG_AN_AXIS:
            return f"there is no kernel for {node.op.name} of float16"
    if node.op is p.decay_scores and node.attrs["sigma"] is not None and node.output.dtype == np.float64:
        return "there is no kernel for exp of float64"
    if node.op in _FLOAT32_ONLY:
        if node.output.dtype != FLOAT32:
            return f"{node.op.name} has a kernel for float32 only"
        filters = {p.conv: node.inputs[-1], p.filter_gradient: node.output}.get(node.op)
        if filters and static_shape(filters.shape) is None:
            return "the size of the filter is not constant"
        return None
    return None if node.op in _ANY_DTYPE else lanewise_refusal(node)
