"""What a precision means for each kernel: how it multiplies, and whether its result is stored in half precision."""

from collections.abc import Collection, Sequence

from oarlock import primitives as p
from oarlock.backends.generated.fusion import Group
from oarlock.backends.generated.halves import fits_half
from oarlock.backends.generated.views import viewed
from oarlock.ir import Node, Value
from oarlock.ir.types import FLOAT32


def precision_of(group: Group, wanted: str, float_ops: Collection[str]) -> str:
    if any(node.origin.operator in float_ops for node in group.nodes):
        return "fp32"
    if wanted == "fp16" and group.anchor and _is_layer(group.anchor):
        constants = [viewed(operand).data for operand in group.anchor.inputs]
        return "fp16" if all(data is None or fits_half(data) for data in constants) else "tf32"
    return wanted


def choose_halves(groups: Sequence[Group], precisions: Sequence[str]) -> set[Value]:
    """The operands and results of layers. Others may be sums or coordinates that need their range and digits."""
    halved: set[Value] = set()
    kept: set[Value] = set()
    for group, precision in zip(groups, precisions, strict=True):
        anchor = group.anchor
        if precision == "fp32":
            kept |= {viewed(value) for node in group.nodes for value in (*node.inputs, node.output)}
        elif anchor and anchor.op is p.softmax:
            # An error in a score is one in an exponent, and masks are far beyond the range of half precision.
            kept.add(viewed(anchor.inputs[0]))
        elif anchor and _is_layer(anchor):
            (halved if precision == "fp16" else kept).update([group.root.output, *map(viewed, anchor.inputs)])
    return {value for value in halved - kept if value.dtype == FLOAT32}


def _is_layer(node: Node) -> bool:
    return node.op in (p.conv, p.matmul)
