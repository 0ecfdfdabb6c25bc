"""The processor's suites of products, windows and fused graphs, and products at the edges of the GPU's tiles."""

import pytest

from oarlock import primitives as p
from tests.backends import test_fusion, test_products, test_random_graphs, test_sliding
from tests.cuda.devices import portable_tests
from tests.support.graphs import Compiled, conv, grid, tensor, weight

globals().update(portable_tests(test_fusion, test_products, test_random_graphs, test_sliding))

EDGES = [1, *(tile + beyond for tile in (16, 32, 64, 128) for beyond in (-1, 0, 1))]


@pytest.fixture(params=["fp32", "tf32", "fp16"])
def precision(request):
    return request.param


def edges(*names):
    """Each size takes every edge, and meets other edges of the others each time."""
    steps = dict(zip(names, (1, 5, 8), strict=False))
    return [{name: EDGES[i * step % len(EDGES)] for name, step in steps.items()} for i in range(len(EDGES))]


@pytest.mark.parametrize("sizes", edges("depth", "columns"), ids=lambda sizes: "{depth}x{columns}".format(**sizes))
def test_weights_at_the_edges_of_tiles(target, sizes):
    def function(x):
        return p.add(p.matmul(x, weight(sizes["depth"], sizes["columns"])), weight(sizes["columns"]))

    Compiled(target, function, tensor("m", sizes["depth"])).check(edges("m"))


@pytest.mark.parametrize("transposed", ["neither", "left", "right", "both"])
def test_symbolic_sizes_at_the_edges_of_tiles(target, transposed):
    left, right = transposed in ("left", "both"), transposed in ("right", "both")

    def function(a, b):
        return p.matmul(p.swap_axes(a, 0, 1) if left else a, p.swap_axes(b, 0, 1) if right else b)

    types = tensor(*"km" if left else "mk"), tensor(*"nk" if right else "kn")
    Compiled(target, function, *types).check(edges("m", "k", "n"))


@pytest.mark.parametrize("width", [15, 32])
def test_attention_over_heads(target, width):
    def function(x):
        heads = p.reshaped(x, (*x.shape[:2], 3, 2, width))
        q, k, v = (p.swap_axes(p.reshaped(p.narrow(heads, 2, i, 1), (*x.shape[:2], 2, width)), 1, 2) for i in range(3))
        scores = p.softmax(p.divide(p.matmul(q, p.swap_axes(k, 2, 3)), width))
        return p.swap_axes(p.matmul(scores, v), 1, 2)

    Compiled(target, function, tensor("b", "s", 6 * width)).check(grid(b=[2], s=EDGES))


@pytest.mark.parametrize(
    ("depth", "columns", "groups"), [(5, 7, 1), (12, 20, 1), (36, 66, 1), (64, 128, 1), (6, 10, 3), (8, 16, 2)]
)
def test_convolutions_of_awkward_channels(target, depth, columns, groups):
    def function(x):
        y = conv(x, weight(3, 3, depth, columns * groups), groups, padding=(1, 1))
        return conv(p.maximum(y, 0), weight(1, 1, columns * groups, depth), strides=(2, 1))

    images = [{"n": n, "h": h, "w": w} for n, h, w in [(1, 1, 1), (1, 3, 11), (1, 8, 8), (1, 1, 127), (3, 1, 43)]]
    Compiled(target, function, tensor("n", "h", "w", depth * groups)).check(images)


def test_operands_that_start_between_chunks(target):
    def function(x):
        return [p.matmul(p.narrow(x, 1, start, 32), weight(32, 24)) for start in (1, 4, 8)]

    Compiled(target, function, tensor("m", 40)).check(grid(m=[1, 33]))
