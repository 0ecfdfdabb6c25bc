"""Winograd's minimal filtering, for 3x3 and 5x5 convolutions of stride 1.

A tile of m by m outputs of an r by r filter needs (m + r - 1)**2 multiplications for each pair of channels, where the
plain sum needs (m r)**2. The convolution becomes three nodes: a transform of the input's tiles, one matrix product for
each position in a tile, and a transform back. The products are a pointwise convolution in groups, so they need no
kernel of their own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oarlock import primitives as p
from oarlock.backends.generated.estimates import typical
from oarlock.ir import Array, Graph, Node, Value
from oarlock.ir.builder import active_builder
from oarlock.ir.sizes import ceil_divide, product


@dataclass(frozen=True)
class _Transform:
    name: str


# From [images, rows, columns, channels] to [1, tiles, 1, positions * channels], and back.
winograd_input, winograd_output = _Transform("winograd_input"), _Transform("winograd_output")

# By the side of an input tile. Polynomials are evaluated at 0, at each of these with both signs, and at infinity.
# Points on both sides of 1 round far better than the usual 1 and 2.
POINTS = {4: (1.0,), 6: (0.625, 1.5)}
_SIDES_BY_FILTER = {(3, 3): (4, 6), (5, 5): (6,)}

# In the time of one multiplication: transforming one element, and fetching one weight from memory.
_TRANSFORM_COST, _FETCH_COST = 26, 14
# bfloat16 doubles the multiplications in a cycle, and leaves more room in the cache. The transforms cannot use it.
_BFLOAT_GAIN = 2.1
_LEAST_CHANNELS = 8
# Narrower groups leave lanes empty, so they are joined.
_NARROW_GROUP = 16


def use_winograd(in_bfloats: Callable[[Node], bool], graph: Graph, node: Node) -> Value | None:
    if node.op is not p.conv or (filters := node.inputs[1].data) is None:
        return None
    x, attrs = node.inputs[0], node.attrs
    sides = _SIDES_BY_FILTER.get((filters.shape[0], filters.shape[1]))
    channels = filters.shape[2] * attrs["groups"]
    if not sides or {*attrs["strides"], *attrs["dilations"]} != {1}:
        return None
    if filters.shape[2] == 1 or min(channels, filters.shape[3]) < _LEAST_CHANNELS:
        return None
    joined = math.gcd(attrs["groups"], max(_NARROW_GROUP * attrs["groups"] // filters.shape[3], 1))
    costs = {side: _cost(node, side, joined) for side in (filters.shape[0], *sides)}
    if in_bfloats(node):
        costs[filters.shape[0]] /= _BFLOAT_GAIN
    side = min(costs, key=costs.__getitem__)
    if side not in sides or not np.isfinite(filters).all():
        return None
    step, builder = side - filters.shape[0] + 1, active_builder()
    grid = (x.shape[0], *(ceil_divide(size, step) for size in attrs["size"]))
    geometry = {"side": side, "step": step, "grid": grid, "padding": attrs["padding"]}
    tiles = builder.record(winograd_input, [x], geometry, x.type.with_shape((1, product(grid), 1, side**2 * channels)))
    weight = Value.constant(_transformed(_join_groups(filters, attrs["groups"], joined), side))
    pointwise = {"strides": (1, 1), "dilations": (1, 1), "padding": (0, 0), "size": tiles.shape[1:3]}
    products = p.conv(tiles, weight, groups=side**2 * attrs["groups"] // joined, **pointwise)
    return builder.record(winograd_output, [products], geometry, node.output.type)


def _cost(node: Node, side: int, joined: int) -> float:
    """A tile as small as the filter stands for the plain sum. Weights are fetched while others are multiplied."""
    images, rows, columns, outputs = map(typical, node.output.shape)
    taps, _, depth, _ = map(typical, node.inputs[1].shape)
    step = side - taps + 1
    tiles = max(images, 1) * math.ceil(rows / step) * math.ceil(columns / step)
    products = depth * joined * outputs * math.hypot(tiles, _FETCH_COST)
    if step == 1:
        # The plain sum over narrow groups waits for its loads.
        return float(side**2 * products * (2 if joined > 1 else 1))
    return float(side**2 * (products + tiles * (depth * node.attrs["groups"] + outputs) * _TRANSFORM_COST))


def _join_groups(filters: Array, groups: int, joined: int) -> Array:
    """The filters for fewer and wider groups, with zeros between the channels of different old groups."""
    if joined == 1:
        return filters
    rows, columns, depth, outputs = filters.shape
    member = np.arange(outputs) // (outputs // groups) % joined
    blocks = filters[:, :, None] * (member == np.arange(joined)[:, None, None])
    return np.asarray(blocks.reshape(rows, columns, joined * depth, outputs))


def _transformed(filters: Array, side: int) -> Array:
    """From [rows, columns, inputs, outputs] to the weights of the products."""
    taps, _, inputs, outputs = filters.shape
    points = [0.0, *(sign * point for point in POINTS[side] for sign in (1, -1))]
    rows = [x ** np.arange(taps) / math.prod(x - other for other in points if other != x) for x in points]
    matrix = np.array([*rows, np.eye(taps)[-1]])
    by_input = np.ascontiguousarray(filters.transpose(2, 0, 1, 3)).reshape(inputs, taps * taps, outputs)
    return np.asarray(np.kron(matrix, matrix).astype(np.float32) @ by_input).reshape(1, 1, inputs, -1)
