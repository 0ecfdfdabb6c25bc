"""Each primitive's gradient, and the gradient of that, against finite differences."""

import numpy as np
import pytest

from oarlock import primitives as p
from oarlock.autodiff import gradients, rules
from oarlock.ir import Builder, Graph, TensorType, Value
from oarlock.ir.types import FLOAT32, FLOAT64, INT64
from oarlock.primitives import factorizations
from oarlock.primitives import matrices as m
from oarlock.primitives.primitive import PRIMITIVES

INDICES = p.constant([[2, 0], [2, -3]], INT64)
WINDOW = {"strides": (2, 1), "dilations": (1, 2), "padding": (1, 1), "size": (3, 4)}
UNARY = "negate absolute floor rint sqrt exp expm1 log log1p sin cos tan asin acos sinh asinh tanh erf sigmoid gelu"
BINARY = "add subtract multiply divide floor_divide remainder maximum minimum power atan2"
KINDS = ("sum", "product", "max", "min")


def standardized(x, scale):
    centred = p.subtract(x, centre := p.mean(x, (0, 2)))
    return p.standardize(x, centre, p.power(p.add(p.mean(p.multiply(centred, centred), (0, 2)), 0.1), -0.5), scale)


CASES = {
    **{name: (getattr(p, name), [(2, 3)]) for name in [*UNARY.split(), "softmax"]},
    **{name: (getattr(p, name), [(2, 1, 3), (4, 1)]) for name in BINARY.split()},
    **{f"reduce {kind}": (lambda x, kind=kind: p.reduce(x, kind=kind, axes=(0, 2)), [(2, 3, 2)]) for kind in KINDS},
    **{f"scan {kind}": (lambda x, kind=kind: p.scan(x, kind=kind, axis=1), [(2, 4, 2)]) for kind in KINDS},
    **{
        f"scatter {kind}": (
            lambda x, u, kind=kind: p.scatter(x, INDICES, u, axis=1, wrap=True, kind=kind),
            [(2, 3), (2, 2, 2)],
        )
        for kind in (*KINDS, "set")
    },
    **{
        f"pool {kind}": (lambda x, kind=kind: p.pool(x, kind=kind, window=(3, 2), **WINDOW), [(2, 5, 4, 2)])
        for kind in ("sum", "max")
    },
    "conv": (lambda x, w: p.conv(x, w, groups=2, **WINDOW), [(2, 6, 4, 4), (3, 2, 2, 6)]),
    "depthwise": (lambda x, w: p.conv(x, w, groups=2, **WINDOW), [(2, 6, 4, 2), (3, 2, 1, 2)]),
    "standardize": (standardized, [(3, 2, 4), (1, 2, 1)]),
    "where": (lambda a, b: p.where(p.less(a, 0.5), a, b), [(2, 3), (3,)]),
    "layer_norm": (lambda x: p.layer_norm(x, epsilon=0.01), [(2, 5)]),
    "matmul": (p.matmul, [(2, 1, 3, 4), (1, 3, 4, 2)]),
    "matmul shared": (p.matmul, [(2, 3, 4), (1, 4, 2)]),
    "solve": (lambda a, b: m.solved(m.with_diagonal(a, 2), b), [(2, 3, 3), (1, 3, 2)]),
    "determinant": (factorizations.determinant, [(2, 3, 3)]),
    "cholesky": (lambda x: factorizations.cholesky(m.times(x, m.adjoint(x))), [(3, 5)]),
    "lu": (factorizations.lu, [(4, 3)]),
    "qr": (lambda x: factorizations.qr(x, complete=False), [(3, 4)]),
    "svd": (lambda x: p.absolute(factorizations.svd(x, vectors="thin")), [(4, 3)]),
    "eigh": (lambda x: p.absolute(factorizations.eigh(p.add(x, m.adjoint(x)), upper=False)), [(3, 3)]),
    "fourier": (lambda a, b: p.absolute(p.fourier(p.from_parts(a, b), axes=(1,), forward=True)), [(2, 5), (5,)]),
    "reshape": (lambda x: p.reshape(x, shape=(3, 2)), [(2, 3)]),
    "transpose": (lambda x: p.transpose(x, perm=(2, 0, 1)), [(2, 3, 4)]),
    "broadcast": (lambda x: p.broadcast(x, shape=(2, 3)), [(1, 3)]),
    "slice": (lambda x: p.narrow(x, 1, 4, 2, -3), [(2, 5)]),
    "pad": (lambda x: p.pad(x, before=(1, 0), after=(0, 2), value=3), [(2, 3)]),
    "concat": (lambda a, b: p.concat(a, b, a, axis=1), [(2, 3), (2, 1)]),
    "gather": (lambda x: p.gather(x, INDICES, axis=1, wrap=True), [(2, 3)]),
    "update_slice": (lambda x, u: p.update_slice(x, u, starts=(0, 4), steps=(1, -2)), [(2, 5), (1, 2)]),
}


def evaluate(function, arrays):
    graph = Graph([Value(TensorType(FLOAT64, array.shape)) for array in arrays])
    with Builder(graph).active():
        results = function(*graph.inputs)
    known = dict(zip(graph.inputs, arrays, strict=True))
    for node in graph.nodes:
        known[node.output] = node.op.compute(*[known.get(x, x.data) for x in node.inputs], **node.attrs)
    return [known.get(result, result.data) for result in results]


def weighted_total(results):
    """A loss that is not linear in the results, so that second gradients are not zero."""
    total = p.constant(0, FLOAT64)
    for result in results:
        flat = p.reshaped(result, (result.type.count,))
        terms = p.sin(p.multiply(flat, p.constant(np.linspace(0.3, 0.9, result.type.count), FLOAT64)))
        total = p.add(total, p.reshaped(p.reduce(terms, kind="sum", axes=(0,)), ()))
    return total


def differentiated(function):
    def slopes(*inputs):
        found = gradients([weighted_total(function(*inputs))], [p.constant(1, FLOAT64)], inputs.__contains__)
        return [found.get(x) or p.zeros_like(x) for x in inputs]

    return slopes


def assert_slopes(function, arrays):
    for position, slope in enumerate(evaluate(differentiated(function), arrays)):
        direction = np.random.default_rng(position).standard_normal(slope.shape)
        above, below = (
            evaluate(
                lambda *inputs: [weighted_total(function(*inputs))],
                [x + step * direction if i == position else x for i, x in enumerate(arrays)],
            )[0]
            for step in (1e-6, -1e-6)
        )
        assert np.sum(slope * direction) == pytest.approx((above - below) / 2e-6, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", CASES)
def test_the_gradient_matches_finite_differences(name, order):
    primitive, shapes = CASES[name]

    def function(*inputs):
        return [primitive(*inputs)]

    random = np.random.default_rng(0)
    arrays = [random.uniform(0.1, 0.9, shape) for shape in shapes]
    assert_slopes(function if order == 1 else differentiated(function), arrays)


def test_products_have_gradients_at_zeros():
    def products(x):
        return [p.reduce(x, kind="product", axes=(1,)), p.scan(x, kind="product", axis=1)]

    assert_slopes(products, [np.array([[0.5, 0, 0.7, 0.2], [0, 0.3, 0, 0.9]])])


def test_a_cast_passes_the_gradient_and_stop_gradient_does_not():
    def loss(x):
        return [p.multiply(p.cast(p.cast(x, dtype=FLOAT32), dtype=FLOAT64), p.stop_gradient(x))]

    (slope,) = evaluate(differentiated(loss), [np.array([2.0])])
    assert slope == pytest.approx(0.3 * np.cos(0.3 * 4) * 2)


def test_every_primitive_that_maps_floats_to_floats_has_a_rule():
    other = "equal less less_equal bitwise_and bitwise_or bitwise_xor bitwise_not shift_left shift_right"
    other += " iota sizes random nonzero arg_reduce argsort integer_conv integer_matmul"
    other += " suppress suppress_in_order decay_scores best_scores count_nonzero first_nonzero rank survivors"
    public = {name for name, primitive in PRIMITIVES.items() if primitive in vars(p).values()}
    assert public - {op.name for op in rules._RULES} - {"concat"} == set(other.split())
