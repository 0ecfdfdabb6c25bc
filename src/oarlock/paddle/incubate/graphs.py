"""The functions of `paddle.geometric` under their earlier names, with their earlier arguments."""

from oarlock.paddle import geometric
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.geometric import segment_max, segment_mean, segment_min, segment_sum

__all__ = ["graph_send_recv", "segment_max", "segment_mean", "segment_min", "segment_sum"]


def graph_send_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    pool_type: str = "sum",
    out_size: int | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    return geometric.send_u_recv(x, src_index, dst_index, pool_type, out_size)
