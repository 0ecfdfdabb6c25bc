"""Generates a segment's two entry functions: the one that checks sizes, and the one that runs the kernels."""

from collections.abc import Callable, Sequence
from functools import cache, reduce

from oarlock.backends.cpu import abi, workers
from oarlock.backends.cpu.arena import ArenaPlan
from oarlock.backends.cpu.arithmetic import emit_size
from oarlock.backends.cpu.kernel import Launch, Status
from oarlock.backends.cpu.storage import Buffer
from oarlock.codegen.function import Function
from oarlock.codegen.memory import Pointer
from oarlock.codegen.module import Module
from oarlock.codegen.registers import Index, Reg, larger, select
from oarlock.codegen.types import BYTE, I32, I64, POINTER
from oarlock.ir import Condition, Graph, Size, Symbol
from oarlock.ir.sizes import symbols_of

_STAMP = "stamp"
_CLOCK_MONOTONIC = 1

_Emit = Callable[[Size], Reg]


def define_entry(module: Module, graph: Graph, launches: Sequence[Launch], arena: ArenaPlan) -> list[Symbol]:
    """Returns the symbols, in the order in which both functions take their values."""
    sizes = [size for value in (*graph.inputs, *graph.outputs) for size in value.shape]
    sizes += [size for launch in launches for size in launch.sizes] + [buffer.where for buffer in arena]
    sizes += [size for condition in graph.guards for size in (condition.left, condition.right)]
    symbols = sorted({symbol for size in sizes for symbol in symbols_of(size)}, key=lambda symbol: symbol.name)
    check = Function(module.target, [POINTER, POINTER], I32)
    _define_sizes(check, graph, arena, symbols)
    module.define(abi.SIZES, check, exported=True, optimized=False)
    run = Function(module.target, [POINTER] * 4 + [I64, POINTER, I64, POINTER, POINTER], I32)
    _define_run(run, graph, launches, arena, symbols)
    module.define(abi.RUN, run, exported=True, optimized=False)
    module.define(_STAMP, _define_stamp(Function(module.target, [POINTER, POINTER, I64])))
    return symbols


def _define_sizes(f: Function, graph: Graph, arena: ArenaPlan, symbols: Sequence[Symbol]) -> None:
    """(sizes, results): the results are the arena's bytes, then the sizes of each output."""
    emit, results = _size_emitter(f, symbols), Pointer(f.parameters[1], I64)
    conditions = [*graph.guards, *(Condition(symbol.size, ">=", int(symbol.low)) for symbol in symbols)]
    for number, condition in enumerate(conditions, 1):
        left, right = emit(condition.left), emit(condition.right)
        with f.when(~left.equals(right) if condition.relation == "==" else left < right):
            f.leave(number)
    results[0] = _lay_out(f, arena, emit)[1]
    for position, size in enumerate((size for value in graph.outputs for size in value.shape), 1):
        results[position] = emit(size)
    f.leave(abi.OK)


def _define_run(
    f: Function, graph: Graph, launches: Sequence[Launch], arena: ArenaPlan, symbols: Sequence[Symbol]
) -> None:
    sizes, tensors, weights, memory, capacity, pool_address, wanted, status_address, clock = f.parameters
    pool, status = Pointer(pool_address, I64), Pointer(status_address, I64)
    results = f.allocate(I64, 1 + sum(value.rank for value in graph.outputs))
    verdict = f.call_for(I32, f.symbol(abi.SIZES), sizes, results.address)
    with f.when(~verdict.equals(abi.OK)):
        f.leave(verdict)
    status[abi.STATUS_ARENA], status[abi.STATUS_STEP] = results[0], -1
    with f.when(results[0] > capacity):
        f.leave(abi.ARENA_TOO_SMALL)

    emit = _size_emitter(f, symbols)
    starts, _ = _lay_out(f, arena, emit)

    def argument(source: Buffer | Status | Size, step: int) -> Index:
        if isinstance(source, Status):
            return status_address if source is Status.ADDRESS else step
        if not isinstance(source, Buffer):
            return emit(source)
        if source.space == "arena":
            return (Pointer(memory, BYTE) + starts[source]).address
        assert isinstance(source.where, int)
        if source.space == "weights":
            return (Pointer(weights, BYTE) + source.where).address
        return Pointer(tensors, POINTER)[source.where]

    # A caller that finds the pool in use runs alone.
    threads = f.variable(1)
    with f.when(wanted > 1):
        threads.value = select((pool + workers.BUSY).try_swap(0, 1), wanted, 1)
    count = threads.value
    frame = f.allocate(I64, max((len(launch.arguments) for launch in launches), default=1))
    with f.own_float_mode():
        f.call(f.symbol(_STAMP), pool_address, clock, 0)
        for step, launch in enumerate(launches):
            for position, source in enumerate(launch.arguments):
                frame[position] = argument(source, step)
            kernel, tasks, cycles = f.symbol(launch.function), emit(launch.tasks), emit(launch.cycles)
            f.call(f.symbol(workers.LAUNCH), pool_address, count, kernel, frame.address, tasks, cycles)
            f.call(f.symbol(_STAMP), pool_address, clock, step + 1)
    with f.when(count > 1):
        (pool + workers.BUSY).release(0)
    f.leave(select(status[abi.STATUS_STEP] < 0, abi.OK, abi.BAD_INDEX).to(I32))


def _define_stamp(f: Function) -> Function:
    """(pool, clock, number): if there is a clock, notes the time as seconds and nanoseconds."""
    pool, clock, number = f.parameters
    with f.when(~clock.equals(0)):
        entry = (Pointer(clock, I64) + number * 2).address
        workers.call_system(f, Pointer(pool, I64), "clock_gettime", f.constant(_CLOCK_MONOTONIC, I32), entry)
    return f


def _size_emitter(f: Function, symbols: Sequence[Symbol]) -> _Emit:
    """Its results are remembered, so it must not be called inside a branch."""
    values = {symbol: Pointer(f.parameters[0], I64)[position] for position, symbol in enumerate(symbols)}
    return cache(lambda size: f.constant(emit_size(f, size, values)))


def _lay_out(f: Function, arena: ArenaPlan, emit: _Emit) -> tuple[dict[Buffer, Reg], Reg]:
    """Each buffer's offset, and the bytes that all need."""
    starts: dict[Buffer, Reg] = {}
    ends: dict[Buffer, Reg] = {}

    def highest_end(buffers: Sequence[Buffer]) -> Reg:
        return reduce(larger, [ends[buffer] for buffer in buffers] or [f.constant(0)])

    for buffer, below in arena.items():
        starts[buffer] = highest_end(below)
        ends[buffer] = starts[buffer] + (emit(buffer.where + abi.ALIGNMENT - 1) & -abi.ALIGNMENT)
    covered = {other for below in arena.values() for other in below}
    return starts, highest_end([buffer for buffer in arena if buffer not in covered])
