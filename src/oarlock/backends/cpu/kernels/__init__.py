"""The kernels. Each emits the loops for one kind of group, and leaves the fused nodes to `Fused`."""

from collections.abc import Callable

from oarlock import primitives as p
from oarlock.backends.cpu.kernels.depthwise_sums import emit_depthwise_sums
from oarlock.backends.cpu.kernels.elementwise import emit_elementwise
from oarlock.backends.cpu.kernels.filter_sums import emit_filter_sums
from oarlock.backends.cpu.kernels.inner_products import emit_inner_products
from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.pool_gradient import emit_pool_gradient
from oarlock.backends.cpu.kernels.product import emit_product
from oarlock.backends.cpu.kernels.ranking import emit_rank
from oarlock.backends.cpu.kernels.reduce import emit_reduce
from oarlock.backends.cpu.kernels.rows import emit_layer_norm, emit_softmax
from oarlock.backends.cpu.kernels.scaled_rows import emit_scale_rows
from oarlock.backends.cpu.kernels.selecting import emit_count_nonzero, emit_first_nonzero
from oarlock.backends.cpu.kernels.sequential import emit_scan, emit_scatter
from oarlock.backends.cpu.kernels.sliding import emit_sliding
from oarlock.backends.cpu.kernels.splitting import emit_split_order
from oarlock.backends.cpu.kernels.structure import Structure
from oarlock.backends.cpu.kernels.suppression import emit_decay_scores, emit_survivors
from oarlock.backends.cpu.kernels.template import Template
from oarlock.backends.cpu.kernels.transposing import emit_transposing
from oarlock.backends.cpu.kernels.winograd import emit_winograd_input, emit_winograd_output
from oarlock.backends.cpu.rewrites.fed_weights import transposing
from oarlock.backends.cpu.rewrites.gradients import depthwise_sums, filter_sums
from oarlock.backends.cpu.rewrites.int16 import scale_rows
from oarlock.backends.cpu.rewrites.layers import CONVS, LAYERS, is_inner_products
from oarlock.backends.cpu.rewrites.sorts import split_order
from oarlock.backends.cpu.rewrites.winograd import winograd_input, winograd_output
from oarlock.ir import Node
from oarlock.ir.graph import Op
from oarlock.primitives.windows import is_depthwise
from oarlock.recent import Recent

_BY_ANCHOR: dict[Op, Callable[[Kernel, Node], None]] = {
    **dict.fromkeys(LAYERS, emit_product),
    p.pool: emit_sliding,
    p.pool_gradient: emit_pool_gradient,
    filter_sums: emit_filter_sums,
    depthwise_sums: emit_depthwise_sums,
    transposing: emit_transposing,
    p.reduce: emit_reduce,
    p.scan: emit_scan,
    p.scatter: emit_scatter,
    winograd_input: emit_winograd_input,
    winograd_output: emit_winograd_output,
    p.softmax: emit_softmax,
    p.layer_norm: emit_layer_norm,
    scale_rows: emit_scale_rows,
    p.count_nonzero: emit_count_nonzero,
    p.first_nonzero: emit_first_nonzero,
    p.rank: emit_rank,
    split_order: emit_split_order,
    p.survivors: emit_survivors,
    p.decay_scores: emit_decay_scores,
}
ANCHORS = tuple(_BY_ANCHOR)

_TEMPLATES: Recent[Structure, Template] = Recent(256)


def template_for(structure: Structure) -> Template:
    if (template := _TEMPLATES.get(structure)) is None:
        storage, group, part, values = structure.stand_in()
        kernel = Kernel(structure.target, storage, group, part, structure.reads_small_bytes)
        emit_kernel(kernel)
        template = _TEMPLATES[structure] = kernel.finish(values)
    return template


def emit_kernel(kernel: Kernel) -> None:
    anchor = kernel.group.anchor
    if anchor is None:
        emit_elementwise(kernel)
    elif anchor.op in CONVS and is_depthwise(anchor):
        emit_sliding(kernel, anchor)
    elif is_inner_products(anchor):
        emit_inner_products(kernel, anchor)
    else:
        _BY_ANCHOR[anchor.op](kernel, anchor)
