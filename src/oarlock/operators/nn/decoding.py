"""Operators that find the best paths through sequences."""

from collections.abc import Sequence

from oarlock import primitives as p
from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import Value, require_equal
from oarlock.ir.types import FLOAT32, INT64
from oarlock.operators.arguments import as_sizes
from oarlock.operators.control.loops import repeat
from oarlock.operators.operator import operator


@operator()
def viterbi_decode(
    potentials: Value, transition_params: Value, lengths: Value, *, include_bos_eos_tag: bool = True
) -> list[Value]:
    """The best scores, and their tags, padded with zeros to the greatest length.

    With `include_bos_eos_tag`, the last row of transitions scores a path's first tag, and the row before it the last.
    """
    scores, paths = best_paths(potentials, transition_params, lengths, include_bos_eos_tag)
    (longest,) = as_sizes(p.reduce(p.converted(lengths, INT64), kind="max", axes=(0,)), "lengths")
    return [scores, p.narrow(paths, 1, 0, longest)]


def best_paths(potentials: Value, transition_params: Value, lengths: Value, include_bos_eos_tag: bool) -> list[Value]:
    if (potentials.rank, transition_params.rank, lengths.rank) != (3, 2, 1):
        raise OperandError(
            f"it takes ranks 3, 2 and 1, not {potentials.type}, {transition_params.type}, {lengths.type}"
        )
    batch, steps, tags = potentials.shape
    for size in transition_params.shape:
        require_equal(size, tags, "there must be a transition from each tag to each")
    require_equal(lengths.shape[0], batch, "there must be a length for each sequence")
    potentials, moves = p.stop_gradient(potentials), p.stop_gradient(transition_params)
    counts = p.reshaped(p.gather(p.iota(length=steps + 1), lengths, axis=0, wrap=False), (batch, 1))
    first = p.reshaped(p.narrow(potentials, 1, 0, 1), (batch, tags))
    first = p.add(first, p.narrow(moves, 0, tags - 1, 1)) if include_bos_eos_tag else first

    def forward(time: Value, states: Sequence[Value]) -> list[Value]:
        ways = p.add(p.reshaped(states[1], (batch, tags, 1)), moves)
        best = p.reshaped(p.reduce(ways, kind="max", axes=(1,)), (batch, tags))
        best = p.add(best, p.gather(potentials, time, axis=1, wrap=False))
        is_move = p.bitwise_and(p.less(0, time), p.less(time, counts))
        return [p.reshaped(p.arg_reduce(ways, kind="max", axis=1), (batch, tags)), p.where(is_move, best, states[1])]

    (_, scores), sources = repeat(forward, steps, [p.full((batch, tags), 0, INT64), first])
    if include_bos_eos_tag:
        scores = p.add(scores, p.where(p.less(0, counts), p.narrow(moves, 0, tags - 2, 1), 0))

    def backward(turn: Value, states: Sequence[Value]) -> list[Value]:
        time, tag = p.subtract(p.size_tensor(steps - 1), turn), states[1]
        is_inside, source = p.less(time, counts), p.take_along(p.gather(sources, time, axis=0, wrap=False), tag, 1)
        return [p.where(is_inside, tag, 0), p.where(is_inside, source, tag)]

    _, path = repeat(backward, steps, [p.arg_reduce(scores, kind="max", axis=1)] * 2)
    path = p.swap_axes(p.reshaped(p.flipped(path, 0), (steps, batch)), 0, 1)
    return [p.reshaped(p.reduce(scores, kind="max", axes=(1,)), (batch,)), path]


@operator()
def gather_tree(ids: Value, parents: Value) -> Value:
    """The whole sequence of each last beam. Both are [time, batch, beams]."""
    if (ids.rank, parents.rank) != (3, 3):
        raise OperandError(f"it takes two tensors of rank 3, not {ids.type} and {parents.type}")
    for own, other in zip(ids.shape, parents.shape, strict=True):
        require_equal(own, other, "each id must have a parent")
    steps, batch, beams = ids.shape

    def step(turn: Value, states: Sequence[Value]) -> list[Value]:
        time = p.subtract(p.size_tensor(steps - 1), turn)
        return [p.take_along(p.gather(x, time, axis=0, wrap=False), states[1], 1) for x in (ids, parents)]

    start = [p.full((batch, beams), 0, ids.dtype), p.full((batch, beams), p.iota(length=beams), parents.dtype)]
    return p.flipped(repeat(step, steps, start)[1], 0)


@operator()
def edit_distance(
    hyps: Value,
    refs: Value,
    hypslength: Value | None = None,
    refslength: Value | None = None,
    *,
    normalized: bool = False,
) -> list[Value]:
    """The number of pairs, and Levenshtein's distance of each, perhaps as a share of the reference's length."""
    if hypslength is None or refslength is None:
        raise UnsupportedError("edit_distance needs the lengths of the padded sequences, since tensors have no LoD")
    if (hyps.rank, refs.rank) != (2, 2):
        raise OperandError(f"it takes two tensors of rank 2, not {hyps.type} and {refs.type}")
    (batch, steps), longest = hyps.shape, refs.shape[1]
    require_equal(refs.shape[0], batch, "each sequence must have a reference")
    counts, ends = (
        p.gather(p.iota(length=most + 1), p.reshaped(lengths, (batch, 1)), axis=0, wrap=False)
        for lengths, most in ((hypslength, steps), (refslength, longest))
    )
    columns = p.iota(length=longest + 1)

    def step(time: Value, states: Sequence[Value]) -> list[Value]:
        (above,), token = states, p.reshaped(p.gather(hyps, time, axis=1, wrap=False), (batch, 1))
        replaced = p.add(p.narrow(above, 1, 0, longest), p.converted(p.bitwise_not(p.equal(refs, token)), INT64))
        row = p.minimum(p.add(above, 1), p.pad(replaced, before=(0, 1), after=(0, 0), value=2**62))
        # An insertion costs 1 for each column, so all runs of them are one running minimum.
        row = p.add(p.scan(p.subtract(row, columns), kind="min", axis=1), columns)
        return [p.where(p.less(time, counts), row, above)]

    (last,), _ = repeat(step, steps, [p.full((batch, longest + 1), columns, INT64)])
    distances = p.converted(p.take_along(last, ends, 1), FLOAT32)
    return [p.size_tensor([batch]), p.divide(distances, p.converted(ends, FLOAT32)) if normalized else distances]
