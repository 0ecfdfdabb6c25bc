"""Records closures as the bodies of a branch or a loop. What they change becomes the node's results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from oarlock.errors import UnsupportedError
from oarlock.ir import Origin, Value
from oarlock.ir.types import BOOL, is_inexact
from oarlock.operators.control.control_flow import if_node, while_node
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.jit.conversion.merging import Form, Merger, OnlySometimesNoneError
from oarlock.paddle.jit.conversion.snapshots import Snapshot, Variables
from oarlock.paddle.jit.conversion.unfollowed import refusing_changes
from oarlock.paddle.static.nn.recording import forget
from oarlock.paddle.static.recorder import ProgramRecorder, active_recorder

# Each recording of a body may show one more variable to change. Real loops settle in two or three.
_MOST_RECORDINGS = 32


def record_branch(
    condition: Tensor, sides: Sequence[Callable[[], object]], variables: Variables, forgets_none: bool = False
) -> None:
    recorder, bodies, ends = active_recorder("an if on a tensor"), [], []
    chooser = recorder.value_of(condition)
    with _following(recorder, variables) as start:
        merger = Merger(recorder.known_values(), forgets_none)
        for side in sides:
            with recorder.nested() as (body, _):
                side()
            bodies.append(body)
            ends.append(Snapshot.of(variables, recorder))
            start.restore()
    form = merger.merge(ends)
    for body, end in zip(bodies, ends, strict=True):
        with recorder.resumed(body):
            body.outputs = list(map(recorder.operand_for, form.split(end)))
    results = _results(recorder, form)
    recorder.add_node(if_node(chooser, bodies, results, Origin("if", results[0].name if results else "")))


def record_loop(
    condition: Tensor, test: Callable[[], Tensor | bool], turn: Callable[[], object], variables: Variables
) -> None:
    """The body is recorded until it changes only what it was given as carried, and keeps the types of that."""
    recorder = active_recorder("a loop on a tensor")
    first = recorder.value_of(condition)
    with _following(recorder, variables) as start:
        merger, versions = Merger(recorder.known_values()), [start]
        form = merger.merge(versions)
        for _ in range(_MOST_RECORDINGS):
            with recorder.nested([slot.type for slot in form.slots]) as (body, arguments):
                form.build(_marked(arguments, form))
                turn()
                again = recorder.value_of(as_tensor(test(), BOOL))
            versions.append(Snapshot.of(variables, recorder))
            start.restore()
            given, form = form, merger.merge(versions)
            if form == given:
                break
            forget(body)
        else:
            raise UnsupportedError("a loop on a tensor changes something else in every turn, so it cannot be recorded")
    with recorder.resumed(body):
        body.outputs = [again, *map(recorder.operand_for, form.split(versions[-1]))]
    initial = list(map(recorder.operand_for, form.split(start)))
    if results := _results(recorder, form):
        recorder.add_node(while_node(first, initial, body, results, Origin("while", results[0].name)))


@contextmanager
def _following(recorder: ProgramRecorder, variables: Variables) -> Iterator[Snapshot]:
    """Meanwhile, the tensors that the variables reach may change in place."""
    start, before = Snapshot.of(variables, recorder), recorder.followed
    reached = start.walk()
    recorder.followed = {id(each.thing) for each in reached if each.tensor is not None}
    try:
        with refusing_changes(each.thing for each in reached):
            yield start
    except Exception as error:
        if not isinstance(error, OnlySometimesNoneError):
            recorder.interruption = error
        raise
    finally:
        recorder.followed = before


def _marked(tensors: Sequence[Tensor], form: Form) -> Iterator[Tensor]:
    for tensor, slot in zip(tensors, form.slots, strict=True):
        tensor._wants_gradient = slot.wants_gradient and is_inexact(slot.type.dtype)
    return iter(tensors)


def _results(recorder: ProgramRecorder, form: Form) -> list[Value]:
    """The variables get them too."""
    tensors = [recorder.new_tensor(slot.type) for slot in form.slots]
    form.build(_marked(tensors, form))
    return list(map(recorder.value_of, tensors))
