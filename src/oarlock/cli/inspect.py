"""`oarlock inspect`."""

from collections import Counter
from typing import Annotated

import typer

from oarlock.cli import parameters
from oarlock.cli.opening import open_model
from oarlock.cli.output import show
from oarlock.ir import Graph
from oarlock.ir.printer import format_graph


def inspect(
    model: parameters.Model,
    graph: Annotated[bool, typer.Option("--graph", help="Also print the optimised graph of primitives.")] = False,
    backend: parameters.Backend = "cpu",
    target: parameters.Target = None,
) -> None:
    """Show a model's inputs, outputs and operators, and the steps that it compiles to."""
    source, engine = open_model(model, None, backend, target)
    program = source.read()
    weights = [value.data for value in program.constants() if value.data is not None]
    operators = Counter(node.origin.operator for node in program.nodes)
    show(f"model      {source.path}")
    for kind, specs in (("input", engine.inputs), ("output", engine.outputs)):
        for spec in specs:
            show(f"{kind:10} {spec}")
    show(f"weights    {sum(w.size for w in weights):,} numbers, {sum(w.nbytes for w in weights) / 1e6:.1f} MB")
    show(f"operators  {', '.join(f'{count} {name}' for name, count in operators.most_common())}")
    for line in ["", *str(engine.explain()).split("\n"), *(["", *_optimized(program)] if graph else [])]:
        show(line)


def _optimized(program: Graph) -> list[str]:
    # Imported here so that the other commands start without the compiler.
    from oarlock.engine.lowering import lower
    from oarlock.passes import optimize

    graph = lower(program)
    optimize(graph)
    return format_graph(graph).split("\n")
