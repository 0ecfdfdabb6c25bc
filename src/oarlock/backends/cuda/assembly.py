"""Joins a segment's kernels and buffers into a program."""

from collections.abc import Callable, Sequence

from oarlock.backends.cuda import program
from oarlock.backends.cuda.kernel import Kernel
from oarlock.backends.cuda.program import Address, Code, Launch, Port, Program, Reciprocal, Slot, Space
from oarlock.backends.generated.arena import plan_arena
from oarlock.backends.generated.estimates import typical
from oarlock.backends.generated.kernel import Argument
from oarlock.backends.generated.status import Status
from oarlock.backends.generated.storage import Buffer, Storage
from oarlock.backends.generated.views import viewed
from oarlock.ir import Graph, Value
from oarlock.ir.sizes import minimum, product


def assemble(
    graph: Graph, storage: Storage, steps: Sequence[Sequence[Kernel]], code_of: Callable[[Kernel], Code]
) -> Program:
    def buffer_of(value: Value) -> Buffer:
        return storage.placement(viewed(value)).buffer

    # Inputs and outputs lie in the arena too, so that a recorded run never needs a new address.
    for value in (*graph.inputs, *graph.outputs):
        buffer_of(value).space, buffer_of(value).where = "arena", value.type.nbytes
    used = [
        [found for kernel in step for found in kernel.frame.arguments if isinstance(found, Buffer)] for step in steps
    ]
    plan = plan_arena([list(map(buffer_of, graph.inputs)), *used, list(map(buffer_of, graph.outputs))], typical)
    numbers = {buffer: number for number, buffer in enumerate(plan)}
    itemsizes = storage.itemsizes()

    def passed(argument: Argument | Reciprocal, step: int) -> program.Argument:
        if isinstance(argument, Status):
            return Address(Space.STATUS) if argument is Status.ADDRESS else step
        if not isinstance(argument, Buffer):
            return argument
        if argument.space == "arena":
            return Address(Space.ARENA, numbers[argument])
        assert isinstance(argument.where, int)
        return Address(Space.WEIGHTS, argument.where)

    def launch(kernel: Kernel, step: int) -> Launch:
        # No block runs for an empty result, so kernels may assume that there is at least one element.
        has_work = product(minimum(size, 1) for size in kernel.group.root.output.shape)
        arguments = tuple(passed(argument, step) for argument in kernel.frame.arguments)
        return Launch(code_of(kernel), arguments, kernel.blocks * has_work, kernel.cost)

    return Program(
        [[launch(kernel, number) for kernel in step] for number, step in enumerate(steps)],
        [
            Slot(buffer.where // itemsizes[buffer], itemsizes[buffer], tuple(numbers[other] for other in below))
            for buffer, below in plan.items()
        ],
        [Port(numbers[buffer_of(value)], value.type) for value in graph.inputs],
        [Port(numbers[buffer_of(value)], value.type) for value in graph.outputs],
        storage.weights.pack(),
    )
