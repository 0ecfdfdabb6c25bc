"""`precision="int16"`, against float64 arithmetic."""

import numpy as np
import pytest

from oarlock import primitives as p
from oarlock.backends.cpu.backend import CpuBackend
from oarlock.backends.cpu.rewrites import int16
from oarlock.codegen.targets import TARGETS, forms_of, host_targets, with_avx_vnni
from oarlock.ir import Value
from tests.support.graphs import Compiled, build, call_with, conv, grid, tensor, weight

FORMS = dict.fromkeys([*host_targets(), *map(with_avx_vnni, host_targets())])
# A row of 96 normal numbers is rounded to about a ten-thousandth of its typical element.
CLOSE = 3e-4


@pytest.fixture(
    params=[target for target in FORMS if int16.gain(target) > 1], ids=lambda t: "+".join([t.name, *t.extensions[:1]])
)
def target(request):
    return request.param


def precisions(steps):
    return [step.kernel.split("_")[0] for step in steps if step.flops]


def times(target, weights):
    """A function that multiplies rows by the weights."""
    compiled = Compiled(
        target, lambda x: p.matmul(x, Value.constant(weights)), tensor("m", len(weights)), precision="int16"
    )
    assert precisions(compiled.steps) == ["int16"]
    return lambda x, threads=1: compiled.plan.run([x], call_with({"m": len(x)}, threads))[0]


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize(("terms", "columns"), [(96, 64), (50, 131), (298, 72), (2304, 80)])
def test_product_with_an_epilogue(target, terms, columns):
    def function(x):
        return p.maximum(p.add(p.matmul(x, weight(terms, columns)), weight(columns)), 0)

    compiled = Compiled(target, function, tensor("m", terms), precision="int16")
    assert precisions(compiled.steps) == ["int16"]
    compiled.check(grid(m=[1, 2, 5, 6, 7, 13, 97]), tolerance=CLOSE * (terms / 96) ** 0.5)


@pytest.mark.parametrize("threads", [1, 3])
def test_pointwise_layers_in_a_chain(target, threads):
    def function(x):
        y = conv(x, weight(3, 3, 1, 64), groups=64, padding=(1, 1))
        y = p.maximum(conv(y, weight(1, 1, 64, 128)), 0)
        return conv(y, weight(1, 1, 128, 192), strides=(1, 2))

    compiled = Compiled(target, function, tensor("n", "h", "w", 64), precision="int16")
    assert precisions(compiled.steps) == ["float32", "int16", "int16"]
    compiled.check(grid(n=[2], h=[1, 40], w=[1, 35]), tolerance=CLOSE, threads=threads)


@pytest.mark.parametrize("terms", [64, 4096])
def test_no_sum_overflows_when_a_row_lies_along_a_column(target, terms):
    weights = normal(terms, 64)
    weights[:, 0], weights[:, 1], weights[1:, 2], weights[1:, 3] = 1, -1, 0, 1e-9
    x = np.concatenate([weights.T, -weights.T])
    lengths = np.linalg.norm(x, axis=1)[:, None] * np.linalg.norm(weights, axis=0)
    assert (np.abs(times(target, weights)(x) - x.astype(np.float64) @ weights) <= 3e-3 * lengths).all()


def test_a_row_is_scaled_by_itself_at_any_magnitude(target):
    weights, x = normal(96, 64) / 16, normal(9, 96)
    scales = np.float32([1, 0, 1e-30, 1e-20, 1e-9, 1e9, 1e19, 1e30, 3e37])[:, None]
    multiply = times(target, weights)
    actual, expected = multiply(x * scales), (x * scales).astype(np.float64) @ weights
    assert (np.abs(actual - expected) <= CLOSE * np.abs(expected).max(1, keepdims=True)).all()
    alone = np.concatenate([multiply(row[None]) for row in x * scales])
    np.testing.assert_array_equal(actual, alone)
    np.testing.assert_array_equal(multiply(np.tile(x * scales, (40, 1)), threads=3), np.tile(alone, (40, 1)))


@pytest.mark.parametrize("terms", [96, 2304])
def test_infinity_and_nan_come_out_as_in_float32(target, terms):
    weights, x = normal(terms, 131), normal(7, terms)
    weights[5, :3], weights[:, 9], weights[:, 10] = (0, 1e-12, -1e-12), 0, 1e-36
    x[1, 5], x[2, -1], x[3, 0] = np.inf, -np.inf, np.nan
    x[4, [5, 6, 77]], x[5, [2, 3]] = (np.inf, -np.inf, np.inf), (np.inf, np.nan)
    with np.errstate(invalid="ignore"):
        expected = (x[:, :, None].astype(np.float64) * weights).sum(1)
    np.testing.assert_allclose(times(target, weights)(x), expected, atol=terms * 1e-4)


LEFT_IN_FLOAT32 = {
    "thin": lambda x: conv(x, weight(1, 1, 96, 2)),
    "with a window": lambda x: conv(x, weight(3, 3, 96, 96), strides=(2, 2)),
    "padded": lambda x: conv(x, weight(1, 1, 96, 96), padding=(1, 1)),
    "in groups": lambda x: conv(x, weight(1, 1, 48, 256), groups=2),
    "of two activations": lambda x: p.matmul(x, p.swap_axes(x, 2, 3)),
    "with an infinite weight": lambda x: p.matmul(x, Value.constant(np.full((1, 1, 96, 96), np.inf, np.float32))),
}


def kernels(target, function, keeps_floats=False):
    graph = build(function, tensor("n", "h", "w", 96))
    names = [node.origin.operator for node in graph.nodes] if keeps_floats else ()
    return precisions(CpuBackend(target, "int16", names).compile(graph, lambda text: None).steps)


@pytest.mark.parametrize("case", LEFT_IN_FLOAT32)
def test_layers_that_stay_in_float32(case):
    assert kernels(TARGETS["avx2"], LEFT_IN_FLOAT32[case]) == ["float32"]


def test_float_ops_keeps_a_layer_in_float32():
    assert kernels(TARGETS["avx2"], lambda x: p.matmul(x, weight(1, 1, 96, 96)), keeps_floats=True) == ["float32"]


def test_only_targets_that_gain_use_it():
    targets = [form for name in TARGETS for form in forms_of(name)[:2]]
    using = [t for t in targets if kernels(t, lambda x: p.matmul(x, weight(1, 1, 96, 96))) == ["int16"]]
    assert [(t.name, *t.extensions) for t in using] == [("avx512", "avx512vnni"), ("avx2",), ("avx2", "avxvnni")]
