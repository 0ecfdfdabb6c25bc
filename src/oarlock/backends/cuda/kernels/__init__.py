"""The kernels. Each function gives one or more for a kind of group, and leaves the fused nodes to `Fused`."""

from collections.abc import Callable, Iterator

from oarlock import primitives as p
from oarlock.backends.cuda.kernel import Job, Kernel
from oarlock.backends.cuda.kernels.elementwise import emit_elementwise
from oarlock.backends.cuda.kernels.product import emit_product
from oarlock.backends.cuda.kernels.reduce import emit_reduce
from oarlock.backends.cuda.kernels.rows import emit_rows
from oarlock.backends.cuda.kernels.sequential import emit_scan, emit_scatter
from oarlock.backends.cuda.kernels.sliding import emit_sliding
from oarlock.ir import Node
from oarlock.ir.graph import Op
from oarlock.primitives.windows import is_depthwise

_BY_ANCHOR: dict[Op, Callable[[Job, Node], Iterator[Kernel]]] = {
    p.conv: emit_product,
    p.matmul: emit_product,
    p.pool: emit_sliding,
    p.reduce: emit_reduce,
    p.scan: emit_scan,
    p.scatter: emit_scatter,
    p.softmax: emit_rows,
    p.layer_norm: emit_rows,
}
ANCHORS = tuple(_BY_ANCHOR)


def emit_kernels(job: Job) -> Iterator[Kernel]:
    anchor = job.group.anchor
    if 0 in job.group.root.output.shape:
        return iter([Kernel(job, "nothing", 1)])
    if anchor is None:
        return emit_elementwise(job)
    return emit_sliding(job, anchor) if is_depthwise(anchor) else _BY_ANCHOR[anchor.op](job, anchor)
