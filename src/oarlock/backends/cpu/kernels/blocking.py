"""Cuts a product into pieces that fit the registers and the caches."""

import math
from dataclasses import dataclass, replace

from oarlock.backends.cpu.kernels.dots import packed_dot
from oarlock.backends.cpu.kernels.kernel import Kernel
from oarlock.backends.cpu.kernels.operands import Product, describe_product
from oarlock.backends.cpu.kernels.tiles import Tile, choose_tile, fold_tile
from oarlock.backends.cpu.kernels.vectors import vector_width
from oarlock.backends.device_neutral.estimates import typical
from oarlock.backends.device_neutral.fused import Fused
from oarlock.backends.device_neutral.views import viewed
from oarlock.ir import Node, Size
from oarlock.ir.sizes import product, stride_of

# Below this many vector FMAs for a row, dividing to find the row's pixel is a cost worth avoiding.
_CHEAP_ROW = 400
# How long a line of pixels must be for tiles to follow it: if its rows are cheap, and in any case.
_SHORT_LINE, _LONG_LINE = 16, 64
# Rows at a constant stride share an address register. Others need one each. To multiply by lane, each needs a vector.
_MOST_STRIDED_ROWS, MOST_SCATTERED_ROWS, _MOST_MASKED_ROWS = 12, 8, 6
_BLOCK_ROWS, _MOST_BLOCK_ROWS = 96, 208
_ENOUGH_TASKS, _SHORTEST_PART = 48, 16
# The hardware fetches narrower panels in time by itself.
_WIDE_PANEL = 32
_SHORTEST_SLAB = 64
# The sums of slabs are added in float32.
_MOST_SLABS = 2048
# From this length of sum on, the epilogue is too small a share to be worth unrolling.
_LONG_SUM = 48
_MOST_UNROLLED, _SMALL_TILE = 4, 16


@dataclass
class Blocking:
    tile: Tile
    # The rows of one task, before they are rounded up to whole tiles.
    most_rows: int
    # Into how many parts threads may cut a task, where there would otherwise be too few.
    parts: int
    # Small weights are all swept for each tile of rows. Otherwise a task takes one panel of them.
    resident: bool
    # How many of the sum's outer loops run outside the block's tiles, so that a slab of a long panel is reused.
    slab_loops: int
    # Whether a slab outgrows the first-level cache.
    streamed: bool
    # How many steps of the innermost loop make one iteration.
    unroll: int
    # How many steps one load of a row's inputs serves. NEON multiplies by any one lane of a register.
    run: int
    # Whether the epilogue is a loop over sums that were first stored. That is slower, but far less code.
    staged: bool


def describe(kernel: Kernel, node: Node) -> tuple[Product, Fused]:
    """Tiles run over all pixels as one flat list, or along each line of them where that spares divisions."""
    problem = describe_product(kernel, node, line_by_line=False)
    fused = Fused(kernel, problem.result_index)
    offsets = (problem.a_offset, *(position for position, _ in problem.a_bounds), *fused.offsets())
    divides = None in (stride_of(offset, problem.rows.symbol) for offset in offsets)
    dot = packed_dot(kernel.target, kernel.reads_small_bytes, kernel.storage.placement(viewed(problem.a)).dtype)
    line, terms = typical(node.output.shape[-2]), dot.terms if dot else 1
    cheap = typical(problem.length * problem.columns.count) < _CHEAP_ROW * kernel.target.lanes * terms
    if divides and ((cheap and line >= _SHORT_LINE) or (line >= _LONG_LINE and not problem.a_bounds)):
        problem = describe_product(kernel, node, line_by_line=True)
        fused = Fused(kernel, problem.result_index)
    if dot:
        problem.count_in_words(dot)
    return problem, fused


def choose_blocking(kernel: Kernel, problem: Product) -> Blocking:
    """It may split the problem's innermost loop."""
    count, machine, instructions = problem.rows.count, kernel.target.machine, kernel.target.instructions
    by_lane = instructions.architecture.multiplies_by_lane
    depth, columns = typical(problem.length), max(typical(problem.columns.count), 1)
    weight_bytes = 4 * depth * columns
    strided = isinstance(stride_of(problem.a_offset, problem.rows.symbol), int) and not problem.a_bounds
    tallest = _MOST_STRIDED_ROWS if strided and not by_lane else MOST_SCATTERED_ROWS
    # Where each masked load branches, LLVM holds the weights of all the unrolled steps at once, and the masks.
    branches = not instructions.architecture.has_masked_access and not isinstance(problem.columns.count, int)
    tallest = _MOST_MASKED_ROWS if branches else tallest
    if isinstance(count, int):
        tallest = max(1, min(tallest, count))
    elif typical(count) == 1 and weight_bytes < machine.cached_bytes:
        tallest = 1
    width = vector_width(kernel, problem.columns.count)
    instructions = replace(instructions, registers=instructions.registers - problem.dot.spare_registers)
    target = replace(kernel.target, instructions=instructions)
    # A wide tile that suits one unknown count of columns would be half empty for another.
    fitted = columns if isinstance(problem.columns.count, int) else (2 if branches else 4) * width
    tile = choose_tile(target, width, tallest, fitted, depth, _longest_run(kernel, problem), problem.panel)

    inner = problem.depth[-1]
    is_plain = problem.b_matrices is not None and stride_of(problem.a_offset, inner.symbol) == problem.dot.terms
    may_fold = is_plain and not by_lane and columns <= tile.columns and weight_bytes <= 2 * machine.slab_bytes
    if may_fold and not problem.is_scaled and isinstance(inner.count, int):
        tile = fold_tile(target, tile, tallest, columns, depth, inner.count)

    most_rows = _BLOCK_ROWS
    if weight_bytes > machine.cached_bytes:
        # These weights come from memory for each block, so a block is as tall as the cache allows.
        row_bytes = 4 * typical(problem.depth[-1].count)
        most_rows = min(max(machine.cached_bytes // row_bytes, 64), _MOST_BLOCK_ROWS)
    slab_loops = _cut_slabs(problem, tile) if tile.rows > 1 and tile.folds == 1 else 0
    slab = typical(product(extent.count for extent in problem.depth[slab_loops:]))
    resident = weight_bytes <= machine.resident_bytes
    # A stage of a chain is shared among threads only when it runs whole.
    batch, whole = (typical(kernel.part.for_all_lines(extent.count)) for extent in (problem.batch, problem.rows))
    tasks = batch * math.ceil(whole / most_rows)
    tasks = max(tasks * (1 if resident else math.ceil(columns / tile.columns)), 1)
    run = _longest_run(kernel, problem)
    unroll = max(_unroll(problem.depth[-1].count, tile), run)
    if branches:
        run = unroll = min(run, 2)
    return Blocking(
        tile,
        most_rows,
        parts=max(min(math.ceil(_ENOUGH_TASKS / tasks), min(whole, most_rows) // _SHORTEST_PART), 1),
        resident=resident,
        slab_loops=slab_loops,
        streamed=4 * slab * tile.columns > machine.resident_bytes and tile.columns >= _WIDE_PANEL,
        unroll=unroll,
        run=run,
        staged=depth >= _LONG_SUM or problem.is_scaled,
    )


def _longest_run(kernel: Kernel, problem: Product) -> int:
    inner = problem.depth[-1]
    is_dense = stride_of(problem.a_offset, inner.symbol) == problem.dot.terms and isinstance(inner.count, int)
    by_lane = kernel.target.architecture.multiplies_by_lane
    return math.gcd(typical(inner.count), kernel.target.lanes) if by_lane and is_dense else 1


def _unroll(count: Size, tile: Tile) -> int:
    """Short loops vanish. A small tile has too few FMAs to hide the loop's own instructions."""
    if not isinstance(count, int) or count == 0:
        return 1
    if count <= _MOST_UNROLLED:
        return count
    if tile.folds > 1:
        return math.gcd(count, 2 * tile.folds)
    if tile.rows == 1:
        return 1
    return math.gcd(count, _MOST_UNROLLED if tile.rows * tile.vectors <= _SMALL_TILE else 2)


def _cut_slabs(problem: Product, tile: Tile) -> int:
    longest = tile.machine.slab_bytes // (4 * tile.columns)
    inner = problem.depth[-1].count
    if not isinstance(problem.length, int) or not isinstance(inner, int):
        return 0
    if not 2 * longest < problem.length <= _MOST_SLABS * _SHORTEST_SLAB:
        return 0
    if inner > longest:
        divisors = [count for count in range(_SHORTEST_SLAB, longest + 1) if inner % count == 0]
        if divisors:
            problem.split_inner_loop(divisors[-1])
    counts = [extent.count for extent in problem.depth]
    return next((n for n in range(len(counts)) if typical(product(counts[n:])) <= longest), len(counts) - 1)
