"""A transposing copy. It loads a square of vectors along the source, and turns it in registers."""

from collections.abc import Sequence

from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.device_neutral.estimates import typical
from oarlock.backends.device_neutral.fused import Fused
from oarlock.backends.device_neutral.kernel import Lanes
from oarlock.backends.device_neutral.views import counter
from oarlock.codegen.registers import Reg, shuffle, smaller
from oarlock.ir import Node, Size
from oarlock.ir.shapes import unflatten_index
from oarlock.ir.sizes import ceil_divide, product

# No run is shorter than this, and wider squares are far more code.
_WIDEST = 8
# A task takes this many elements of each run, so that it uses up the cache lines that it touches.
_SPAN = 64


def emit_transposing(kernel: Kernel, node: Node) -> None:
    (x,), f, along = node.inputs, kernel.f, node.attrs["along"]
    across = range(node.attrs["lanes"], x.rank)
    others = [axis for axis in range(across.start) if axis not in along]
    index: dict[int, Size] = {}
    counts, symbols = [], []
    for name, axes in (("outer", others), ("run", along), ("lane", across)):
        sizes = [x.shape[axis] for axis in axes]
        counts.append(typical(product(sizes)))
        symbols.append(counter(name, counts[-1]))
        index |= zip(axes, unflatten_index(symbols[-1].size, sizes), strict=True)
    (outer, run, lane), place = symbols, [index[axis] for axis in range(x.rank)]
    fused, width = Fused(kernel, place), min(kernel.target.lanes, _WIDEST)
    kernel.name, kernel.cycles = "float32_transposing", x.type.count // 2

    for position, *parts in kernel.tasks(counts[0], *(ceil_divide(count, _SPAN) for count in counts[1:])):
        for first in f.range(*kernel.chunk(parts[0], _SPAN, counts[1]), width):
            for column in f.range(*kernel.chunk(parts[1], _SPAN, counts[2]), width):
                # The last squares step back to end at the edges.
                top, left = smaller(first, counts[1] - width), smaller(column, counts[2] - width)
                sources = (Lanes({outer: position, run: top, lane: left + n}, run, width) for n in range(width))
                for row, vector in enumerate(_transposed([kernel.read(x, place, at) for at in sources])):
                    fused.write(Lanes({outer: position, run: top + row, lane: left}, lane, width), vector)


def _transposed(rows: Sequence[Reg]) -> Sequence[Reg]:
    width, half = len(rows), len(rows) // 2
    orders = [[start + lane // 2 + lane % 2 * width for lane in range(width)] for start in (0, half)]
    for _ in range(width.bit_length() - 1):
        rows = [shuffle(rows[n], rows[n + half], order) for n in range(half) for order in orders]
    return rows
