"""Messages along the edges of a graph, and reductions of segments."""

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Size, Value, require_equal
from oarlock.ir.sizes import is_negative
from oarlock.ir.types import INT32, INT64
from oarlock.operators.arguments import ANY_SIGN, Ints, as_sizes, require_one_of
from oarlock.operators.operator import operator
from oarlock.operators.tensor.indexing import as_index_vector
from oarlock.operators.tensor.scattering import put_along_axis

_REDUCTIONS = {"SUM": "add", "MEAN": "mean", "MAX": "amax", "MIN": "amin"}
_MESSAGES = {"ADD": p.add, "MUL": p.multiply}


def received(messages: Value, targets: Value, how: str, count: Size) -> list[Value]:
    """`count` rows, and how many messages each has received. A row that receives none is 0."""
    require_one_of(how, _REDUCTIONS, "reduce_op")
    targets = as_index_vector(targets)
    if messages.rank == 0:
        raise OperandError("the messages must have rank 1 or more")
    require_equal(targets.shape[0], messages.shape[0], "each message must have one target")
    ones = p.full(targets.shape, 1, INT32)
    counts = p.scatter(p.full((count,), 0, INT32), targets, ones, axis=0, wrap=False, kind="sum")
    empty = p.full((count, *messages.shape[1:]), 0, messages.dtype)
    if how == "SUM":
        return [p.scatter(empty, targets, messages, axis=0, wrap=False, kind="sum"), counts]
    places = p.broadcast_to(p.along_axis(targets, 0, messages.rank), messages.shape)
    return [put_along_axis(empty, places, messages, axis=0, reduce=_REDUCTIONS[how], include_self=False), counts]


def _rows(x: Value, index: Value) -> Value:
    return p.gather(x, as_index_vector(index), axis=0, wrap=False)


def _combined(x: Value, y: Value, how: str) -> Value:
    """The rows broadcast against each other."""
    require_one_of(how, _MESSAGES, "message_op")
    require_equal(x.shape[0], y.shape[0], "each edge must have one row of each operand")
    rank = max(x.rank, y.rank)
    return _MESSAGES[how](*(p.reshaped(z, (z.shape[0], *[1] * (rank - z.rank), *z.shape[1:])) for z in (x, y)))


@operator()
def send_u_recv(
    x: Value, src_index: Value, dst_index: Value, out_size: Ints = (0,), *, reduce_op: str = "SUM"
) -> list[Value]:
    return received(_rows(x, src_index), dst_index, reduce_op, _count(x, out_size))


@operator()
def send_ue_recv(
    x: Value,
    y: Value,
    src_index: Value,
    dst_index: Value,
    out_size: Ints = (0,),
    *,
    message_op: str = "ADD",
    reduce_op: str = "SUM",
) -> list[Value]:
    return received(_combined(_rows(x, src_index), y, message_op), dst_index, reduce_op, _count(x, out_size))


def _count(x: Value, out_size: Ints) -> Size:
    """Unless `out_size` is positive, the result has the rows of `x`."""
    (size,) = as_sizes(out_size, "out_size", ANY_SIGN)
    return size + is_negative(size - 1) * (x.shape[0] - size)


@operator()
def send_uv(x: Value, y: Value, src_index: Value, dst_index: Value, *, message_op: str = "ADD") -> Value:
    return _combined(_rows(x, src_index), _rows(y, dst_index), message_op)


@operator()
def segment_pool(x: Value, segment_ids: Value, *, pooltype: str = "SUM") -> Value:
    last = p.reduce(p.converted(as_index_vector(segment_ids), INT64), kind="max", axes=(0,))
    return received(x, segment_ids, pooltype, *as_sizes(p.add(last, 1), "the number of segments"))[0]
