"""Messages along the edges of a graph, and reductions of segments."""

from collections.abc import Callable

from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.exports import export_definitions, renamed
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.nn.functional.arguments import require_choice

_REDUCTIONS = ("sum", "mean", "max", "min")


def _reduction(how: str) -> str:
    require_choice(how, _REDUCTIONS, "reduce_op")
    return how.upper()


def _message(x: Tensor, y: Tensor, how: str) -> tuple[Tensor, Tensor, str]:
    """The operators only add and multiply. As in Paddle, a vector counts as a column."""
    require_choice(how, ("add", "sub", "mul", "div"), "message_op")
    x, y = (rows.unsqueeze(1) if rows.ndim == 1 else rows for rows in (x, y))
    return x, -y if how == "sub" else 1 / (y + 1e-12) if how == "div" else y, "ADD" if how in ("add", "sub") else "MUL"


def _count(out_size: int | Tensor | None) -> list[int] | Tensor:
    return out_size if isinstance(out_size, Tensor) else [int(out_size or 0)]


def _segment_reduction(how: str) -> Callable[..., Tensor]:
    def reduce(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
        return apply("segment_pool", data, segment_ids, pooltype=how.upper())

    return renamed(reduce, f"segment_{how}")


segment_sum, segment_mean, segment_max, segment_min = map(_segment_reduction, _REDUCTIONS)


def send_u_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    reduce_op: str = "sum",
    out_size: int | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    return apply("send_u_recv", x, src_index, dst_index, _count(out_size), reduce_op=_reduction(reduce_op))


def send_ue_recv(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    message_op: str = "add",
    reduce_op: str = "sum",
    out_size: int | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    x, y, how = _message(x, y, message_op)
    operands = x, y, src_index, dst_index, _count(out_size)
    return apply("send_ue_recv", *operands, message_op=how, reduce_op=_reduction(reduce_op))


def send_uv(
    x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor, message_op: str = "add", name: str | None = None
) -> Tensor:
    x, y, how = _message(x, y, message_op)
    return apply("send_uv", x, y, src_index, dst_index, message_op=how)


export_definitions(globals())
