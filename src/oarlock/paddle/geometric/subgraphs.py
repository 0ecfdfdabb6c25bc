"""Draws the neighbours of some nodes, and numbers them anew. All of it works in eager mode only.

The buffers are scratch space for Paddle's GPU kernels, and change no result.
"""

from collections.abc import Sequence

import numpy as np

from oarlock.errors import OperandError, OutOfRangeError
from oarlock.ir import Array
from oarlock.ir.types import is_integer
from oarlock.paddle.core.tensor import Tensor
from oarlock.primitives.random_numbers import GENERATOR

__all__ = ["reindex_graph", "reindex_heter_graph", "sample_neighbors"]


def _integers(tensor: Tensor, name: str) -> Array:
    if not is_integer(tensor._dtype) or list(tensor.shape)[1:] not in ([], [1]):
        raise OperandError(f"{name} must be a vector of integers, not {tensor._type}")
    return tensor._array.ravel()


def reindex_graph(
    x: Tensor,
    neighbors: Tensor,
    count: Tensor,
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    return reindex_heter_graph(x, [neighbors], [count])


def reindex_heter_graph(
    x: Tensor,
    neighbors: Sequence[Tensor],
    count: Sequence[Tensor],
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The edges' sources and targets by new numbers, and the old number of each node: `x`, then the others as met."""
    centres = _integers(x, "x")
    ends, counts = [_integers(one, "neighbors") for one in neighbors], [_integers(one, "count") for one in count]
    if len(np.unique(centres)) < len(centres):
        raise OperandError("reindex_graph: the nodes in x must differ")
    is_matched = [(len(centres), len(one)) for one in ends] == [(len(one), one.sum()) for one in counts]
    if not counts or not is_matched or any((one < 0).any() for one in counts):
        raise OperandError("reindex_graph: count needs a number for each node of x, and their sum of neighbours")
    nodes, firsts, places = np.unique(np.concatenate([centres, *ends]), return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    targets = np.concatenate([np.repeat(np.arange(len(centres)), one) for one in counts])
    results = np.argsort(order)[places[len(centres) :]], targets, nodes[order]
    return tuple(Tensor._holding(result.astype(centres.dtype)) for result in results)


def sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    input_nodes: Tensor,
    sample_size: int = -1,
    eids: Tensor | None = None,
    return_eids: bool = False,
    perm_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The graph is in compressed columns. Gives the neighbours end to end, and how many each node got."""
    sources, starts, nodes = _integers(row, "row"), _integers(colptr, "colptr"), _integers(input_nodes, "input_nodes")
    if return_eids and (eids is None or eids.size != len(sources)):
        raise OperandError("sample_neighbors: return_eids needs eids, with a number for each edge")
    if ((nodes < 0) | (nodes >= len(starts) - 1)).any():
        raise OutOfRangeError(f"sample_neighbors: input_nodes must be among the graph's {len(starts) - 1} nodes")
    firsts, ends = starts[nodes], starts[nodes + 1]
    if ((firsts < 0) | (firsts > ends) | (ends > len(sources))).any():
        raise OutOfRangeError(f"sample_neighbors: colptr must rise, within the graph's {len(sources)} edges")
    drawn = [first + _draw(end - first, sample_size) for first, end in zip(firsts, ends, strict=True)]
    edges = np.concatenate([np.zeros(0, np.int64), *drawn])
    results = [sources[edges], np.array([len(one) for one in drawn], np.int32)]
    if return_eids and eids is not None:
        results.append(_integers(eids, "eids")[edges])
    return tuple(map(Tensor._holding, results))


def _draw(degree: int, most: int) -> Array:
    return GENERATOR.choice(degree, most, replace=False) if 0 <= most < degree else np.arange(degree)
