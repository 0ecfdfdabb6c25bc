"""The instructions with which one thread reads or writes memory."""

import numpy as np

from tests.cuda.emulator.memory import KernelError, cells
from tests.cuda.emulator.operands import allow, listed
from tests.cuda.emulator.parsing import TYPES

_SPACES = ("global", "shared", "local")
# Every access takes effect at once here, so hints for the caches and orderings change nothing.
_ORDERINGS = ("volatile", "relaxed", "acquire", "release", "acq_rel", "sc", "cta", "gpu", "gl", "sys")
_HINTS = ("nc", "ca", "cg", "cs", "L2::64B", "L2::128B", "L2::256B")
_UPDATES = {
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
    "exch": lambda old, new: new,
    "add": np.add,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
}


def _space(instruction):
    return next((space for space in _SPACES if space in instruction.modifiers), None)


def _load(instruction, operands):
    if "param" in instruction.modifiers:
        return _load_parameter(instruction, operands)
    allow(instruction, "v2", "v4", *_SPACES, *_ORDERINGS, *_HINTS)
    (destinations, source), type, space = instruction.operands, TYPES[instruction.types[0]], _space(instruction)
    address = operands.address(source)
    writers = [operands.writer(name, type) for name in listed(destinations)]

    def load(batch, registers):
        values = batch.load(space, batch.active, batch.of_active(address(registers)), type.itemsize * len(writers))
        columns = np.ascontiguousarray(batch.for_all(values).view(type).reshape(batch.count, -1).T)
        for write, column in zip(writers, columns, strict=True):
            write(registers, column)

    return load


def _load_parameter(instruction, operands):
    allow(instruction, "param")
    (destination, source), type = instruction.operands, TYPES[instruction.types[0]]
    name, _, offset = source.strip("[]").partition("+")
    write = operands.writer(destination, type)
    return lambda batch, registers: write(registers, np.frombuffer(batch.arguments[name], type, 1, int(offset or 0)))


def _store(instruction, operands):
    allow(instruction, "v2", "v4", *_SPACES, *_ORDERINGS, *_HINTS)
    (destination, sources), type, space = instruction.operands, TYPES[instruction.types[0]], _space(instruction)
    address = operands.address(destination)
    readers = [operands.reader(name, type) for name in listed(sources)]

    def store(batch, registers):
        values = np.empty((batch.count, len(readers)), type)
        for position, read in enumerate(readers):
            values[:, position] = read(registers)
        values = batch.of_active(cells(values.ravel(), len(readers)))
        batch.store(space, batch.active, batch.of_active(address(registers)), values)

    return store


def _atomic(instruction, operands):
    allow(instruction, "global", *_UPDATES, *_ORDERINGS)
    (destination, place, *sources), type = instruction.operands, TYPES[instruction.types[0]]
    update = _UPDATES[min(instruction.modifiers & set(_UPDATES))]
    address, readers = operands.address(place), [operands.reader(name, type) for name in sources]
    write = operands.writer(destination, type)

    def atomic(batch, registers):
        addresses, *given = (batch.of_active(read(registers)) for read in (address, *readers))
        found, waiting = np.empty(addresses.size, type), np.arange(addresses.size)
        while waiting.size:
            # Each round serves one thread at each address.
            first = np.unique(addresses[waiting], return_index=True)[1]
            turn, waiting = waiting[first], np.delete(waiting, first)
            found[turn] = batch.load("global", batch.active[turn], addresses[turn], type.itemsize).view(type)
            new = update(found[turn], *(values[turn] for values in given))
            batch.store("global", batch.active[turn], addresses[turn], cells(new, 1))
        write(registers, batch.for_all(found))

    return atomic


def _copy(instruction, operands):
    if instruction.modifiers == {"async", "commit_group"}:
        return lambda batch, registers: batch.shared.commit_copies(batch.active)
    if instruction.modifiers == {"async", "wait_group"}:
        return lambda batch, registers: batch.shared.await_copies(batch.active, int(instruction.operands[0]))
    if instruction.modifiers == {"async", "wait_all"}:
        return lambda batch, registers: batch.shared.await_copies(batch.active, -1)
    allow(instruction, "async", "shared", "global", *_HINTS)
    destination, source = map(operands.address, instruction.operands[:2])
    size, read_size = int(instruction.operands[2]), operands.reader(instruction.operands[-1], TYPES["u32"])

    def copy(batch, registers):
        places, addresses, sizes = (batch.of_active(read(registers)) for read in (destination, source, read_size))
        if sizes.max() > size:
            raise KernelError(f"a copy of {size} bytes reads {sizes.max()}")
        if int(np.bitwise_or.reduce(addresses[sizes > 0])) % size:
            raise KernelError(f"the source of a copy of {size} bytes is misaligned")
        values, full = np.zeros(sizes.size, f"V{size}"), sizes == size
        values[full] = batch.load("global", batch.active[full], addresses[full], size)
        for byte in range(sizes[~full].max(initial=0)):
            some = ~full & (sizes > byte)
            values.view("V1")[byte::size][some] = batch.load("global", batch.active[some], addresses[some] + byte, 1)
        batch.shared.start_copy(batch.active, places, values)

    return copy


def _nothing(instruction, operands):
    allow(instruction, "wait", "launch_dependents", *_ORDERINGS)
    return lambda batch, registers: None


ACCESSES = {"ld": _load, "st": _store, "atom": _atomic, "cp": _copy} | dict.fromkeys(
    ["fence", "membar", "griddepcontrol"], _nothing
)
