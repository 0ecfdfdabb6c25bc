"""Programs to and from the files of an inference model."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeAlias

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.formats.files import WEIGHTS_SUFFIX
from oarlock.formats.safe_io.atomic import replacing
from oarlock.ir import Graph, Value
from oarlock.ir.types import is_inexact
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.framework.parameter import Parameter
from oarlock.paddle.static.executor import Executor
from oarlock.paddle.static.extraction import Extraction, nodes_behind
from oarlock.paddle.static.program import Program, default_main_program
from oarlock.paddle.static.recorder import ProgramRecorder, is_state
from oarlock.paddle.static.replay import replay
from oarlock.store.source import ModelSource

Prefix: TypeAlias = str | os.PathLike[str]


def save_inference_model(
    path_prefix: Prefix,
    feed_vars: Tensor | Sequence[Tensor],
    fetch_vars: Tensor | Sequence[Tensor],
    executor: Executor | None,
    *,
    program: Program | None = None,
) -> None:
    """Saves what the fetches need, with dropout and batch norm as in inference."""
    feeds, fetches = ([given] if isinstance(given, Tensor) else given for given in (feed_vars, fetch_vars))
    for tensors in (feeds, fetches):
        if not isinstance(tensors, list | tuple) or not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise ArgumentTypeError(f"save_inference_model: feed_vars and fetch_vars are tensors, not {tensors!r}")
    save_program(path_prefix, (program or default_main_program())._recorder, feeds, fetches, for_test=True)


def load_inference_model(path_prefix: Prefix, executor: Executor | None) -> list[object]:
    """Gives the program, the names of its inputs, and the tensors of its outputs."""
    saved, parameters = load_program(path_prefix)
    program = Program()
    with program._recorder.active():
        inputs = [program._recorder.add_input(value.name, value.type) for value in saved.inputs]
        return [program, [value.name for value in saved.inputs], replay(saved, inputs, parameters)]


def save_program(
    prefix: Prefix, recorder: ProgramRecorder, feeds: Sequence[Tensor], fetches: Sequence[Tensor], for_test: bool
) -> None:
    from oarlock.formats.pir.writer import write_pir  # It needs protobuf.

    require_prefix(prefix)
    if not fetches:
        raise OperandError("a model that gives no tensor cannot be saved")
    fed = {recorder.value_of(tensor): tensor.name for tensor in feeds}
    if len(set(fed.values())) < len(feeds):
        raise OperandError(f"a model's inputs need distinct names, but are {[tensor.name for tensor in feeds]}")
    extraction = Extraction(recorder, list(map(recorder.value_of, fetches)), fed, for_test)
    if missing := [value.name for value in extraction.graph.inputs[len(fed) :]]:
        raise OperandError(f"the outputs also depend on {', '.join(map(repr, missing))}, which must be fed too")
    tensors = {constant: recorder.captured[value] for value, constant in extraction.constants.items()}
    _name_parameters(tensors, set(fed.values()))
    graph, weights = write_pir(extraction.graph, {value for value, x in tensors.items() if not x.stop_gradient})
    replace_files({Path(f"{prefix}{WEIGHTS_SUFFIX}"): weights, Path(f"{prefix}.json"): graph})


def require_prefix(prefix: Prefix) -> None:
    if not os.path.basename(prefix):
        raise OperandError(f"the path must end in the files' prefix, as in 'folder/model', but is {str(prefix)!r}")


def load_program(prefix: Prefix) -> tuple[Graph, dict[Value, Tensor]]:
    """The program, and a parameter for each of its weights."""
    graph = ModelSource(prefix).read_paddle("the framework")
    graph.nodes = nodes_behind(graph.nodes, graph.outputs)
    norms = (node for node in graph.nodes if node.op.name == "batch_norm")
    statistics = {node.inputs[node.attrs[name].position] for node in norms for name in ("mean", "variance")}
    parameters: dict[Value, Tensor] = {}
    for value in graph.constants():
        if value.name:
            parameter = Parameter(Tensor._of(value), is_inexact(value.dtype) and value not in statistics)
            parameter.name, value.data = value.name, parameter._array
            parameters[value] = parameter
    return graph, parameters


def _name_parameters(tensors: Mapping[Value, Tensor], taken: set[str]) -> None:
    for value, tensor in tensors.items():
        if is_state(tensor):
            value.name = tensor.name
            while value.name in taken:
                value.name += "_"
            taken.add(value.name)


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are written. One without content is removed."""
    with ExitStack() as replacements:
        # Backwards, so that the files take their places in the order given.
        for path, content in reversed(list(contents.items())):
            if content:
                path.parent.mkdir(parents=True, exist_ok=True)
                replacements.enter_context(replacing(path)).write_bytes(content)
        for path, content in contents.items():
            if not content:
                path.unlink(missing_ok=True)
