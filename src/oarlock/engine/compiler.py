"""From a program to a plan: lower, optimise, partition, and compile each segment."""

from collections.abc import Mapping

from oarlock.backends.interface import Backend, Progress
from oarlock.backends.reference import ReferenceBackend
from oarlock.engine.lowering import lower
from oarlock.engine.options import Options
from oarlock.engine.partition import partition
from oarlock.engine.plan import Plan, Stage
from oarlock.ir import Graph, Symbol, Value
from oarlock.passes import optimize


def compile_program(
    program: Graph,
    options: Options,
    example: Mapping[Symbol, int] | None = None,
    progress: Progress = lambda activity: None,
) -> Plan:
    progress("lowering the graph")
    return compile_graph(lower(program, example), options, progress)


def compile_graph(graph: Graph, options: Options, progress: Progress = lambda activity: None) -> Plan:
    """The reference back end, when asked for, runs the graph as it was lowered, so it also checks the passes."""
    backends: list[Backend] = [ReferenceBackend()]
    if options.target is not None:
        from oarlock.backends.cpu.backend import CpuBackend  # Only now is llvmlite needed.

        progress("optimising the graph")
        optimize(graph)
        cpu = CpuBackend(options.target)
        backends = [cpu, ReferenceBackend(cpu.refusal)]

    numbers = {value: number for number, value in enumerate(graph.inputs)}

    def number(values: list[Value]) -> list[int]:
        return [numbers.setdefault(value, len(numbers)) for value in values]

    stages = []
    for segment in partition(graph, backends):
        inputs, outputs = segment.inputs(), segment.outputs(graph)
        executable = segment.backend.compile(graph.extract(segment.nodes, inputs, outputs), progress)
        stages.append(Stage(executable, number(inputs), number(outputs), []))
    results = number(graph.outputs)
    last_readers = {read: stage for stage in stages for read in stage.reads if read not in results}
    for read, stage in last_readers.items():
        stage.last_reads.append(read)
    return Plan(
        {value.name: value.type for value in graph.inputs},
        {name: value.type for name, value in zip(graph.output_names, graph.outputs, strict=True)},
        list(graph.guards.values()),
        stages,
        results,
        {numbers[value]: value.data for value in graph.outputs if value.data is not None},
    )
