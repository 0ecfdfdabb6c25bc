"""Operators on sequences whose rows lie end to end. Their `lengths` stand for Paddle's LoD; without, there is one."""

from functools import reduce

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Value, require_equal
from oarlock.ir.sizes import product
from oarlock.ir.types import INT64
from oarlock.operators.arguments import as_int, require_one_of, unrolled
from oarlock.operators.detection.ragged import owners
from oarlock.operators.nn.alignment_losses import warpctc
from oarlock.operators.nn.decoding import best_paths, edit_distance
from oarlock.operators.operator import operator
from oarlock.operators.tensor.graphs import received


class Sequences:
    """For each row: its sequence, and how many rows of that come before and after it."""

    def __init__(self, rows: Value, lengths: Value | None) -> None:
        if rows.rank < 2:
            raise OperandError(f"sequences have rank 2 or more, not {rows.type}")
        self.rows, self.total = rows, rows.shape[0]
        self.lengths = p.converted(lengths, INT64) if lengths else p.size_tensor([self.total])
        self.count = self.lengths.type.count
        self.owner = owners(lengths, self.total) if lengths else p.full((self.total,), 0, INT64)
        ends = p.scan(self.lengths, kind="sum", axis=0)
        self.starts = p.subtract(ends, self.lengths)
        start, end = (p.gather(x, self.owner, axis=0, wrap=False) for x in (self.starts, ends))
        self.rows_before = p.subtract(p.iota(length=self.total), start)
        self.rows_after = p.subtract(p.subtract(end, 1), p.iota(length=self.total))

    def at(self, positions: Value) -> Value:
        """Beyond the rows, the nearest."""
        return p.gather(self.rows, p.clamp(positions, 0, self.total - 1), axis=0, wrap=False)

    def padded(self) -> Value:
        """As [sequences, all rows, ...]. What follows the end of a sequence is to be ignored."""
        return self.at(p.add(p.along_axis(self.starts, 0, 2), p.iota(length=self.total)))

    def neighbours(self, distance: int) -> Value:
        """For each row, the one so much later. Beyond its sequence, zeros."""
        is_inside = p.less_equal(abs(distance), self.rows_after if distance > 0 else self.rows_before)
        later = self.at(p.add(p.iota(length=self.total), distance))
        return p.where(p.along_axis(is_inside, 0, later.rank), later, 0)


@operator()
def legacy_sequence_pool(
    x: Value, lengths: Value | None = None, *, pooltype: str = "AVERAGE", pad_value: float = 0.0
) -> Value:
    """One row for each sequence. An empty one gives `pad_value`."""
    require_one_of(pooltype, ("AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"), "pooltype")
    sequences = Sequences(x, lengths)
    counts = p.along_axis(p.converted(sequences.lengths, x.dtype), 0, x.rank)
    if pooltype in ("FIRST", "LAST"):
        pooled = sequences.at(p.add(sequences.starts, p.subtract(sequences.lengths, 1) if pooltype == "LAST" else 0))
    else:
        how = {"AVERAGE": "MEAN", "SQRT": "SUM"}.get(pooltype, pooltype)
        pooled = received(x, sequences.owner, how, sequences.count)[0]
    if pooltype == "SQRT":
        pooled = p.divide(pooled, p.sqrt(p.maximum(counts, 1)))
    return p.where(p.equal(counts, 0), pad_value, pooled)


@operator()
def legacy_sequence_conv(
    x: Value, filter: Value, lengths: Value | None = None, *, context_length: int, context_start: int = 0
) -> Value:
    sequences = Sequences(x, lengths)
    context = [sequences.neighbours(context_start + tap) for tap in unrolled(context_length, "taps")]
    return p.matmul(p.concat(*context, axis=1), filter)


@operator()
def legacy_row_conv(x: Value, filter: Value, lengths: Value | None = None) -> Value:
    """Each feature looks ahead, by its own column of `filter`. An input of rank 3 is [batch, steps, features]."""
    if x.rank not in (2, 3) or filter.rank != 2:
        raise OperandError(f"it takes rank 2 or 3 and a filter of rank 2, not {x.type} and {filter.type}")
    require_equal(x.shape[-1], filter.shape[1], "the filter must have the input's features")
    lengths = p.full(x.shape[:1], x.shape[1], INT64) if x.rank == 3 else lengths
    sequences = Sequences(p.reshaped(x, (product(x.shape[:-1]), x.shape[-1])), lengths)
    taps = unrolled(as_int(filter.shape[0], "the filter's length"), "taps")
    terms = (p.multiply(sequences.neighbours(tap), p.narrow(filter, 0, tap, 1)) for tap in taps)
    return p.reshaped(reduce(p.add, terms), x.shape)


@operator()
def legacy_crf_decoding(
    emission: Value,
    transition: Value,
    label: Value | None = None,
    length: Value | None = None,
    lengths: Value | None = None,
) -> Value:
    """The best tags, or whether they are the labels. With `length`, the scores are padded to [batch, steps, tags].

    The first two rows of `transition` score a path's first and last tag.
    """
    if (emission.rank, transition.rank) != (3 if length else 2, 2):
        raise OperandError(f"{emission.type} and {transition.type} must have rank 2, or the first 3 with 'Length'")
    if length:
        counts = p.reshaped(p.converted(length, INT64), (length.type.count, 1))
        tags, is_inside = _decoded(emission, transition, counts), p.less(p.iota(length=emission.shape[1]), counts)
    else:
        sequences = Sequences(emission, lengths)
        padded = _decoded(sequences.padded(), transition, p.along_axis(sequences.lengths, 0, 2))
        places = p.along_axis(p.add(p.multiply(sequences.owner, sequences.total), sequences.rows_before), 0, 2)
        tags = p.gather(p.reshaped(padded, (padded.type.count,)), places, axis=0, wrap=False)
        is_inside = p.less_equal(0, tags)
    if label is None:
        return tags
    return p.converted(p.bitwise_and(is_inside, p.equal(tags, p.reshaped(label, tags.shape))), INT64)


def _decoded(emission: Value, transition: Value, counts: Value) -> Value:
    times, tags = p.along_axis(p.iota(length=emission.shape[1]), 1, 3), emission.shape[2]
    require_equal(transition.shape[0], tags + 2, "the transitions need two more rows than there are tags")
    is_first, is_last = p.equal(times, 0), p.equal(p.add(times, 1), p.along_axis(counts, 0, 3))
    for row, is_end in enumerate((is_first, is_last)):
        emission = p.add(emission, p.where(is_end, p.narrow(transition, 0, row, 1), 0))
    return best_paths(emission, p.narrow(transition, 0, 2, tags), p.reshaped(counts, counts.shape[:1]), False)[1]


def _tokens(column: Value, lengths: Value | None) -> tuple[Value, Value]:
    """Padded, and their lengths."""
    sequences = Sequences(column, lengths)
    return p.reshaped(sequences.padded(), (sequences.count, sequences.total)), sequences.lengths


@operator()
def legacy_warpctc(
    logits: Value,
    label: Value,
    lengths: Value | None = None,
    label_lengths: Value | None = None,
    *,
    blank: int = 0,
    norm_by_times: bool = False,
) -> Value:
    frames, (labels, counts) = Sequences(logits, lengths), _tokens(label, label_lengths)
    scores = p.swap_axes(frames.padded(), 0, 1)
    return warpctc(scores, labels, frames.lengths, counts, blank=blank, norm_by_times=norm_by_times)[0]


@operator()
def legacy_edit_distance(
    hyps: Value,
    refs: Value,
    lengths: Value | None = None,
    ref_lengths: Value | None = None,
    *,
    normalized: bool = False,
) -> list[Value]:
    (hyps, lengths), (refs, ref_lengths) = _tokens(hyps, lengths), _tokens(refs, ref_lengths)
    return edit_distance(hyps, refs, lengths, ref_lengths, normalized=normalized)
