"""Runs a compiled program on the emulator."""

import numpy as np

from oarlock.backends.cuda.program import COUNT_LIMIT, MULTIPROCESSORS, Address, Reciprocal, Space
from oarlock.backends.generated.status import STATUS_INDEX, STATUS_LIMIT, STATUS_STEP, STATUS_WORDS
from oarlock.errors import OutOfRangeError
from oarlock.ir import Origin
from oarlock.ir.sizes import evaluate
from tests.cuda.emulator import Memory, load_kernel


def run_program(program, inputs, sizes, multiprocessors=4, choose=None, steps=None):
    """Each slot is an allocation of exactly its size, so that the emulator catches any overrun.

    `choose` picks a launch of each choice, modulo their count, in place of the cheapest. `steps` name a fault's origin.
    """
    sizes = {**sizes, MULTIPROCESSORS: multiprocessors}
    memory = Memory()
    slots = [memory.allocate(evaluate(slot.elements, sizes) * slot.itemsize) for slot in program.slots]
    starts = {Space.WEIGHTS: memory.allocate(program.weights.nbytes), Space.STATUS: memory.allocate(8 * STATUS_WORDS)}
    weights = memory.view(starts[Space.WEIGHTS], program.weights.nbytes)
    weights[:] = program.weights.view(np.uint8)
    weights.base.flags.writeable = False
    status = memory.view(starts[Space.STATUS], 8 * STATUS_WORDS).view(np.int64)
    status[STATUS_STEP] = -1

    def tensor(port):
        shape = [evaluate(size, sizes) for size in port.type.shape]
        nbytes = evaluate(port.type.count, sizes) * port.type.dtype.itemsize
        return memory.view(slots[port.slot], nbytes).view(port.type.dtype).reshape(shape)

    def number(argument):
        if isinstance(argument, Address):
            return slots[argument.where] if argument.space is Space.ARENA else starts[argument.space] + argument.where
        if isinstance(argument, Reciprocal):
            return Reciprocal.encode(evaluate(argument.divisor, sizes))
        assert abs(evaluate(argument, sizes)) < COUNT_LIMIT
        return evaluate(argument, sizes)

    for port, array in zip(program.inputs, inputs, strict=True):
        tensor(port)[...] = array
    for launches in program.choices:
        cheapest = min(launches, key=lambda launch: evaluate(launch.cost, sizes))
        launch = cheapest if choose is None else launches[choose % len(launches)]
        kernel, blocks = load_kernel(launch.code.ptx), evaluate(launch.blocks, sizes)
        widths = [8 if isinstance(argument, Address | Reciprocal) else 4 for argument in launch.arguments]
        assert (kernel.name, kernel.parameter_sizes) == (launch.code.name, widths)
        if blocks:
            arguments = [number(argument) for argument in launch.arguments]
            kernel.launch(memory, blocks, launch.code.threads, launch.code.shared_bytes, arguments)
    if status[STATUS_STEP] != -1:
        step = steps and steps[status[STATUS_STEP]]
        origin = Origin(step.op, step.variable) if step else f"step {status[STATUS_STEP]}"
        error = OutOfRangeError.describe(int(status[STATUS_INDEX]), int(status[STATUS_LIMIT]))
        raise OutOfRangeError(f"{origin}: {error}")
    return [tensor(port).copy() for port in program.outputs]
