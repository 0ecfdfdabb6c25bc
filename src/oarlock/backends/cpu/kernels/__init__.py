"""The kernels. Each emits the loops for one kind of group, and leaves the fused nodes to `Fused`."""

from oarlock import primitives as p
from oarlock.backends.cpu.kernel import Kernel
from oarlock.backends.cpu.kernels.elementwise import emit_elementwise
from oarlock.backends.cpu.kernels.product import emit_product
from oarlock.backends.cpu.kernels.reduce import emit_reduce
from oarlock.backends.cpu.kernels.rows import emit_layer_norm, emit_softmax
from oarlock.backends.cpu.kernels.sequential import emit_scan, emit_scatter
from oarlock.backends.cpu.kernels.sliding import emit_sliding
from oarlock.backends.cpu.kernels.winograd import emit_winograd_input, emit_winograd_output
from oarlock.backends.cpu.prepare import is_depthwise
from oarlock.backends.cpu.winograd import winograd_input, winograd_output

_BY_ANCHOR = {
    p.conv.name: emit_product,
    p.matmul.name: emit_product,
    p.pool.name: emit_sliding,
    p.reduce.name: emit_reduce,
    p.scan.name: emit_scan,
    p.scatter.name: emit_scatter,
    winograd_input.name: emit_winograd_input,
    winograd_output.name: emit_winograd_output,
    p.softmax.name: emit_softmax,
    p.layer_norm.name: emit_layer_norm,
}


def emit_kernel(kernel: Kernel) -> None:
    anchor = kernel.group.anchor
    if anchor is None:
        emit_elementwise(kernel)
    elif is_depthwise(anchor):
        emit_sliding(kernel, anchor)
    else:
        _BY_ANCHOR[anchor.op.name](kernel, anchor)
