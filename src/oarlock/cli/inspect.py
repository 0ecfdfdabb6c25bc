"""`oarlock inspect`."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated

import typer

from oarlock.cli import parameters
from oarlock.cli.opening import choices_from, open_model
from oarlock.cli.output import show
from oarlock.engine.options import Options
from oarlock.engine.profile import Profile
from oarlock.ir import Graph
from oarlock.ir.builder import DependsOnDataError
from oarlock.ir.printer import format_graph


def inspect(
    model: parameters.Model,
    graph: Annotated[bool, typer.Option("--graph", help="Also print the optimised graph of primitives.")] = False,
    backend: parameters.Backend = None,
    target: parameters.Target = None,
    precision: parameters.Precision = None,
    profile: parameters.Profiles = None,
    values: parameters.ValueRanges = None,
    min_subgraph_size: parameters.MinSubgraphSize = None,
    disable_op: parameters.DisabledOps = None,
    float_op: parameters.FloatOps = None,
    trust_code: parameters.TrustCode = True,
) -> None:
    """Show a model's inputs, outputs and operators, and the steps that it compiles to."""
    choices = choices_from(backend, precision, target, profile, values, min_subgraph_size, disable_op, float_op)
    source, options, engine = open_model(model, None, choices, trust_code)
    program = source.read()
    weights = [value.data for value in program.constants() if value.data is not None]
    operators = Counter(node.origin.operator for node in program.nodes)
    show(f"model      {source.path}")
    for kind, specs in (("input", engine.inputs), ("output", engine.outputs)):
        for spec in specs:
            show(f"{kind:10} {spec}")
    for name, bounds in engine.profiles.items():
        show(f"profile    {name!r}: {bounds}")
    show(f"weights    {sum(w.size for w in weights):,} numbers, {sum(w.nbytes for w in weights) / 1e6:.1f} MB")
    show(f"operators  {', '.join(f'{count} {name}' for name, count in operators.most_common())}")
    optimized = ["", *_optimized(program, options, engine.profiles)] if graph else []
    for line in ["", *str(engine.explain()).split("\n"), *optimized]:
        show(line)


def _optimized(program: Graph, options: Options, profiles: Mapping[str, Profile]) -> list[str]:
    # Imported here so that the other commands start without the compiler.
    from oarlock.engine.backends import markers_for
    from oarlock.engine.compiler import run_passes
    from oarlock.engine.lowering import lower
    from oarlock.passes import optimize

    try:
        graph = lower(program, None, profiles)
    except DependsOnDataError as error:
        return [f"The graph is built only when data is fed: {error}"]
    run_passes(graph, options, markers_for(options))
    if options.backend == "reference":
        optimize(graph)
    return format_graph(graph).split("\n")
