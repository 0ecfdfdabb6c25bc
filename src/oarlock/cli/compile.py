"""`oarlock compile`."""

from pathlib import Path
from typing import Annotated

import typer

from oarlock.cli import parameters
from oarlock.cli.opening import choices_from
from oarlock.cli.output import show
from oarlock.engine.choices import choose_options
from oarlock.engine.source import ModelSource


def compile(
    model: parameters.Model,
    output: Annotated[Path, typer.Option("--output", "-o", help="The engine file to write, such as model.oar.")],
    target: Annotated[
        list[str] | None,
        typer.Option(help="A target to compile for, on any CPU. It may be repeated. Default: this CPU's best."),
    ] = None,
    backend: parameters.Backend = None,
    precision: parameters.Precision = None,
    profile: parameters.Profiles = None,
    values: parameters.ValueRanges = None,
    min_subgraph_size: parameters.MinSubgraphSize = None,
    disable_op: parameters.DisabledOps = None,
    float_op: parameters.FloatOps = None,
) -> None:
    """Write a model, its options and its compiled code as one engine file."""
    # Imported here so that the other commands start without the compiler.
    from oarlock.engine.saving import save_source

    choices = choices_from(backend, precision, None, profile, values, min_subgraph_size, disable_op, float_op)
    source = ModelSource(model)
    targets = save_source(source, choose_options(source.stored_options, **choices), output, target or None)
    names = ", ".join("+".join((each.name, *each.extensions)) for each in targets)
    show(f"wrote {output}, with {f'code for {names}' if names else 'no code'}")
