"""Dense convolutions and matrix products, on tensor cores. A convolution's patches are gathered as they are loaded."""

from collections.abc import Callable, Iterator

from oarlock.backends.cuda.kernel import Job, Kernel
from oarlock.backends.cuda.kernels.operands import Product, describe_product
from oarlock.backends.cuda.kernels.slabs import SlabLoader
from oarlock.backends.cuda.kernels.tensor_cores import WarpSums
from oarlock.backends.cuda.kernels.tiles import ROW_PADDING, Tile, choose_tiles, tile_cost
from oarlock.backends.generated.fused import Fused
from oarlock.backends.generated.kernel import Lanes
from oarlock.codegen.gpu import CHUNK_BYTES
from oarlock.codegen.registers import Reg, select, smaller
from oarlock.codegen.types import F32
from oarlock.ir import Node
from oarlock.ir.sizes import product as product_of

# So many of a thread's rows are finished together, which lets their loads overlap.
_ROWS_AT_ONCE = 4


def emit_product(job: Job, node: Node) -> Iterator[Kernel]:
    product = describe_product(job, node)
    for tile in choose_tiles(product, job.precision):
        yield _Block(job, product, tile, f"{job.precision}_{node.op.name}").emit()


class _Block:
    def __init__(self, job: Job, product: Product, tile: Tile, name: str) -> None:
        self.job, self.product, self.tile = job, product, tile
        self.kernel = kernel = Kernel(job, name, tile.threads, str(tile))
        kernel.blocks, kernel.shared_bytes = product_of(tile.grid(product)), tile.shared_bytes
        kernel.cost = tile_cost(tile, product, job.precision)
        kernel.flops = 2 * product.batches * product.a.lines * product.b.lines * product.a.length
        self.batch, row, column = kernel.place(kernel.f.block, tile.grid(product))
        self.first_row, self.first_column = row * tile.rows, column * tile.columns
        self.a = SlabLoader(kernel, product, product.a, self.batch, self.first_row, tile.rows, tile.chunks)
        self.b = SlabLoader(kernel, product, product.b, self.batch, self.first_column, tile.columns, tile.chunks)
        resident = tile.resident_blocks(job.precision)
        kernel.least_blocks = resident if self.a.in_background and self.b.in_background else max(resident * 2 // 3, 1)

    def emit(self) -> Kernel:
        f, sums = self.kernel.f, WarpSums(self.kernel, self.product, self.tile, self.job.precision)
        if self.tile.slabs(self.product) == self.tile.stages:
            self._sum_at_once(sums)
        else:
            self._sum_in_turns(sums)
        f.barrier()
        sums.store()
        f.barrier()
        self._write_results()
        return self.kernel

    def _sum_at_once(self, sums: WarpSums) -> None:
        f, tile = self.kernel.f, self.tile
        self._fetch_first(tile.stages)
        f.await_copies(0)
        f.barrier()
        for stage in f.range(0, tile.stages * tile.stage_bytes, tile.stage_bytes or 1):
            sums.add_slab(stage)

    def _sum_in_turns(self, sums: WarpSums) -> None:
        """While one slab is multiplied, the next ones are on their way, into the stage that was used last."""
        kernel, f, tile = self.kernel, self.kernel.f, self.tile
        ahead, last = tile.stages - 1, (tile.stages - 1) * tile.stage_bytes
        self._fetch_first(ahead)
        stage, free = f.variable(0), f.variable(last)
        for slab in f.range(0, kernel.index(tile.slabs(self.product))):
            f.await_copies(ahead - 1)
            f.barrier()
            finish = self._fetch(slab + ahead, free.value)
            sums.add_slab(stage.value)
            finish()
            free.value = stage.value
            stage.value = select(stage.value.equals(last), 0, stage.value + tile.stage_bytes)
        f.await_copies(0)

    def _fetch_first(self, slabs: int) -> None:
        for slab in self.kernel.f.range(0, slabs):
            self._fetch(slab, slab * self.tile.stage_bytes)()

    def _fetch(self, slab: Reg, stage: Reg) -> Callable[[], None]:
        finish_b = self.b.fetch(slab, stage + self.tile.rows * self.tile.chunks * CHUNK_BYTES)
        finish_a = self.a.fetch(slab, stage)
        self.kernel.f.end_copy_group()

        def finish() -> None:
            finish_b()
            finish_a()

        return finish

    def _write_results(self) -> None:
        """The threads take the sums from shared memory anew, so that each gets a vector of columns."""
        kernel, f, tile, a, b = self.kernel, self.kernel.f, self.tile, self.product.a, self.product.b
        width = self.job.widest(b.lines, self.job.group.root.output)
        across = tile.columns // width
        down, pitch = max(kernel.threads // across, 1), tile.columns + ROW_PADDING
        own_row, own_column = f.thread // across, f.thread % across * width
        fused = Fused(kernel, self.product.result_index)
        rows = smaller(kernel.index(a.lines) - self.first_row, tile.rows)
        at_once = min(max(tile.rows // down, 1), _ROWS_AT_ONCE)
        with f.when(self.first_column + own_column < kernel.index(b.lines)):
            for first in f.range(own_row, rows, down * at_once):
                for number in range(at_once):
                    # Repeating the last row costs less than a branch.
                    row = smaller(first + number * down, rows - 1) if number else first
                    start = f.shared(0, F32) + (row * pitch + own_column)
                    parts = [start + part * tile.rows * pitch for part in range(tile.slices)]
                    head, *others = [part.aligned_for(width).load(width if width > 1 else 0) for part in parts]
                    place = {a.line: self.first_row + row, b.line: self.first_column + own_column}
                    fused.write(Lanes({self.product.batch: self.batch, **place}, b.line, width), sum(others, head))
