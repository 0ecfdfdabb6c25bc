"""The instructions that a whole warp, or a whole block, executes together."""

import numpy as np

from tests.cuda.emulator.batch import WARP
from tests.cuda.emulator.conversions import TF32_BITS
from tests.cuda.emulator.operands import allow, listed
from tests.cuda.emulator.parsing import TYPES

_WORD, _FLOAT = TYPES["b32"], TYPES["f32"]
_PRODUCTS = {("m16n8k16", "f32", "f16", "f16", "f32"), ("m16n8k8", "f32", "tf32", "tf32", "f32")}


def _barrier(instruction, operands):
    allow(instruction, "sync", "cta", "aligned")
    if instruction.operands != ["0"]:
        raise NotImplementedError(f"the emulator does not know `{instruction.text}`")

    def barrier(batch, registers):
        blocks = np.zeros(batch.count // batch.threads, bool)
        blocks[batch.active // batch.threads] = True
        batch.shared.synchronise(blocks)

    return barrier


def _shuffle(instruction, operands):
    allow(instruction, "sync", "bfly", "idx")
    destination, source, selector, clamp, members = instruction.operands
    if int(clamp, 0) != WARP - 1 or int(members, 0) % 2**WARP != 2**WARP - 1:
        raise NotImplementedError(f"the emulator shuffles only whole warps: `{instruction.text}`")
    read, read_selector = operands.reader(source, _WORD), operands.reader(selector, _WORD)
    write = operands.writer(destination, _WORD)

    def shuffle(batch, registers):
        own = np.arange(batch.count)
        partners = (own if "bfly" in instruction.modifiers else own & -WARP) ^ read_selector(registers) % WARP
        write(registers, batch.whole(read(registers))[partners])

    return shuffle


def _load_matrices(instruction, operands):
    """Lanes 8i to 8i + 7 name the rows of matrix i. Of each matrix, four lanes in a row get one row."""
    allow(instruction, "sync", "aligned", "m8n8", "x1", "x2", "x4", "trans", "shared")
    destinations, source = instruction.operands
    address = operands.address(source)
    writers = [operands.writer(name, _WORD) for name in listed(destinations)]

    def load_matrices(batch, registers):
        naming = batch.active[batch.active % WARP < 8 * len(writers)]
        rows = batch.shared.load(naming, batch.whole(address(registers))[naming], 16, for_others=True)
        matrices = rows.view(np.uint16).reshape(-1, len(writers), 8, 8).swapaxes(0, 1)
        if "trans" in instruction.modifiers:
            matrices = matrices.swapaxes(2, 3)
        for write, matrix in zip(writers, np.ascontiguousarray(matrices), strict=True):
            write(registers, batch.for_all(matrix.ravel().view(_WORD)))

    return load_matrices


def _multiply(instruction, operands):
    """A register of A or B holds a piece of 8 rows (columns, for B) by 16 bytes of depth: four lanes to a row.

    A's pieces go down first and then along the depth. Two registers of the sums hold the even and the odd columns
    of the upper 8 rows, and two those of the lower.
    """
    shape = min(instruction.modifiers - {"sync", "aligned", "row", "col"})
    if (shape, *instruction.types) not in _PRODUCTS or ".row.col." not in instruction.text:
        raise NotImplementedError(f"the emulator does not know `{instruction.text}`")
    destinations, *factors, sums = instruction.operands
    left, right = ([operands.reader(name, _WORD) for name in names] for names in factors)
    addends = [operands.reader(name, _FLOAT) for name in sums]
    writers = [operands.writer(name, _FLOAT) for name in destinations]
    half = "f16" in instruction.types

    def matrix(batch, registers, readers):
        pieces = [read(registers) for read in readers]
        key = half, *map(id, pieces)
        if key not in batch.matrices:
            words = np.array([batch.whole(piece) for piece in pieces]).reshape(2, len(pieces) // 2, -1, 8, 4)
            words = np.ascontiguousarray(words.transpose(2, 1, 3, 0, 4)).reshape(batch.count // WARP, -1, 8)
            numbers = words.view(np.float16).astype(_FLOAT) if half else (words & TF32_BITS).view(_FLOAT)
            # The pieces are kept so that no other array gets their identity.
            batch.matrices[key] = numbers if readers is left else numbers.swapaxes(1, 2).copy(), pieces
        return batch.matrices[key][0]

    def multiply(batch, registers):
        product = matrix(batch, registers, left) @ matrix(batch, registers, right)
        parts = product.reshape(-1, 2, WARP, 2).transpose(1, 3, 0, 2).reshape(4, -1)
        results = [part + read(registers) for part, read in zip(parts, addends, strict=True)]
        for write, result in zip(writers, results, strict=True):
            write(registers, result)

    return multiply


BLOCK_WIDE = {"bar": _barrier, "barrier": _barrier}
WARP_WIDE = {"shfl": _shuffle, "ldmatrix": _load_matrices, "mma": _multiply}
