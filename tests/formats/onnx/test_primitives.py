"""Graphs of primitives give the reference's answers in ONNX Runtime. OARLOCK_RANDOM_GRAPHS sets how many are random."""

import os
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from oarlock import primitives as p
from oarlock.errors import UnsupportedError
from oarlock.formats.onnx import refusal, size_inputs, to_onnx, writer
from oarlock.ir import Origin, TensorType
from oarlock.ir.sizes import maximum
from oarlock.ir.types import FLOAT32, INT64
from oarlock.passes import optimize
from tests.backends.cpu.test_random_graphs import MOVES
from tests.support import graphs
from tests.support.graphs import assert_same, conv, pool, symbol, tensor, weight
from tests.support.onnx_runs import Session

DTYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]
# The first three are tested apart, and the others are not written as ONNX.
LEFT_OUT = (p.cast, p.where, p.quantize, p.from_parts, p.standardize, p.log_gamma, p.upper_gamma, p.next_after)
ELEMENTWISE = [op for op in vars(p).values() if isinstance(op, p.Elementwise) and op not in LEFT_OUT]
BINARY = "add subtract multiply divide floor_divide remainder maximum minimum power atan2 equal less less_equal"
BINARY += " bitwise_and bitwise_or bitwise_xor shift_left shift_right"


def check(function, *types, sizes=({},), inputs=None, tolerance=2e-5, **options):
    graph = graphs.build(function, *types)
    reference = graphs.reference_plan(graph)
    optimize(graph)
    session = Session(to_onnx(graph, **options))
    for case in sizes:
        arrays = graphs.random_inputs(types, case) if inputs is None else inputs
        assert_same(session.run(arrays), reference.run(arrays, graphs.call_with(case)), f"at {case}", tolerance)
    return session


def edge_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.array([0, -0.0, 1e-3, 0.5, -0.5, 1, -1, 2, 2.5, -3, 7, np.inf, -np.inf, np.nan], dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    limits = np.iinfo(dtype)
    return np.array([n for n in (0, 1, -1, 2, -2, 3, -7, 7, 33, 63, limits.min, limits.max) if n >= limits.min], dtype)


def takes(op, dtype):
    try:
        op.infer(*[tensor(dtype=dtype)] * (1 + (op.name in BINARY.split())))
    except ValueError:
        return False
    return dtype != "bool" or "shift" not in op.name


@pytest.mark.parametrize("dtype", DTYPES)
def test_elementwise_primitives_on_edge_values(dtype):
    values = edge_values(dtype)
    a, b = (array.ravel() for array in np.meshgrid(values, values))
    ops = [op for op in ELEMENTWISE if takes(op, dtype) and (op is not p.power or a.dtype.kind == "f")]

    def function(x, y):
        return [*(op(x, y) if op.name in BINARY.split() else op(x) for op in ops), p.where(p.less(x, y), x, y)]

    graph = graphs.build(function, *[tensor(a.size, dtype=dtype)] * 2)
    expected = graphs.reference_plan(graph).run([a, b], graphs.call_with({}))
    tolerance = 2e-3 if dtype == "float16" else 2e-6
    for op, ours, theirs in zip([*ops, p.where], Session(to_onnx(graph)).run([a, b]), expected, strict=True):
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=op.name, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, op.name, strict=True)


@pytest.mark.parametrize("ties", ["even", "away"])
@pytest.mark.parametrize(("low", "high"), [(-128, 127), (-7, 7), (0, 255), (-256, 255)])
def test_quantize_on_ties_and_edge_values(low, high, ties):
    x = np.concatenate([np.arange(-600, 600, dtype=np.float32) / 2, edge_values("float32")])
    check(lambda x: p.quantize(x, low=low, high=high, ties=ties, dtype=x.dtype), tensor(x.size), inputs=[x])


def test_expm1_and_log1p_keep_their_digits_near_zero():
    x = np.array([1e-20, -3e-8, 1e-6, -1e-4], np.float32)
    results = check(lambda x: [p.expm1(x), p.log1p(x)], tensor(4), inputs=[x]).run([x])
    np.testing.assert_allclose(results, [np.expm1(x), np.log1p(x)], 1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
def test_movement_and_reductions_in_each_dtype(dtype):
    def function(x):
        n, repeated = x.shape[0], p.constant([[2, 0], [-1, 2]], INT64)
        picked = p.gather(x, repeated, axis=1, wrap=True)
        updates = p.permuted(p.flipped(picked, 0), (0, 2, 1, 3))
        kinds = ("sum", "product", "max", "min")
        return [
            *(p.converted(p.less(x, p.flipped(x, 2)), np.dtype(other)) for other in DTYPES),
            p.pad(x, before=(n, 0, 1), after=(0, 2, 0), value=1),
            p.narrow(x, 0, n - 2, n // 2, -2),
            p.concat(x, p.broadcast_to(p.narrow(x, 2, 1, 1), (n, 3, n)), axis=2),
            p.update_slice(x, p.narrow(p.narrow(x, 1, 0, 2), 2, 1, 2), starts=(n - 1, 2, 0), steps=(-1, -2, 3)),
            *(p.scatter(x, repeated, updates, axis=1, wrap=True, kind=kind) for kind in ("set", *kinds)),
            *(p.reduce(x, kind=kind, axes=(1,)) for kind in kinds),
            *(p.scan(x, kind=kind, axis=0) for kind in kinds),
            *(p.arg_reduce(x, kind=kind, axis=2) for kind in ("max", "min")),
            *(p.argsort(x, axis=0, descending=descending) for descending in (False, True)),
            p.narrow(p.argsort(x, axis=2, descending=True), 2, 0, 2),
            p.matmul(x, p.swap_axes(x, 1, 2)),
        ]

    tolerance = 2e-3 if dtype == "float16" else 2e-5
    check(function, tensor("n", 3, 4, dtype=dtype), sizes=[{"n": 1}, {"n": 2}, {"n": 5}], tolerance=tolerance)


def test_large_integers_stay_exact():
    x = np.array([[2**62 + 1, -(2**40) - 1, 3], [2**31, 2**53 + 1, 2**32 + 5]])

    def function(x):
        reduced = [p.reduce(x, kind=kind, axes=(axis,)) for kind in ("max", "min") for axis in (0, 1)]
        return [*reduced, p.argsort(x, axis=1, descending=False), p.floor_divide(x, 7)]

    check(function, tensor(2, 3, dtype="int64"), inputs=[x])


def test_nan_is_the_largest_and_spreads():
    x = np.array([[1, np.nan, np.inf, np.nan, -2], [np.nan, 0, 1, 2, 3], [np.inf, 1, 2, -np.inf, np.nan]], np.float32)

    def function(x):
        extremes = [f(x, kind=k, axis=1) for f in (p.arg_reduce, p.scan) for k in ("max", "min")]
        sorts = [p.argsort(x, axis=1, descending=descending) for descending in (False, True)]
        return [*extremes, *sorts, p.reduce(x, kind="max", axes=(0,)), p.maximum(x, 0), p.clamp(x, -1, 6)]

    check(function, tensor(3, 5), inputs=[x])


def test_tensors_that_are_empty_at_some_sizes():
    def function(x):
        rest = p.flipped(p.narrow(x, 0, 1, x.shape[0] - 1), 0)
        rows = rest.shape[0]
        return [
            p.reshaped(rest, (3, rows, 2)),
            p.reshaped(p.broadcast_to(p.reshaped(rest, (1, rows, 6)), (rows, rows, 6)), (6 * rows, rows)),
            p.matmul(p.swap_axes(rest, 0, 1), rest),
            *(p.reduce(rest, kind=kind, axes=(0,)) for kind in ("sum", "product")),
            *(p.scan(rest, kind=kind, axis=axis) for kind in ("sum", "max") for axis in (0, 1)),
            *(p.argsort(rest, axis=axis, descending=False) for axis in (0, 1)),
            p.reduce(rest, kind="max", axes=(1,)),
            p.arg_reduce(rest, kind="max", axis=1),
            p.pad(rest, before=(1, 0), after=(0, 1), value=2),
            p.update_slice(x, rest, starts=(1, 0), steps=(1, 1)),
            p.softmax(rest),
            p.layer_norm(rest, epsilon=1e-5),
            p.narrow(x, 1, 0, 0),
        ]

    check(function, tensor("n", 6), sizes=[{"n": 1}, {"n": 3}])


def test_rank_zero_and_size_arithmetic():
    def function(x, y):
        n = y.shape[0]
        sizes = p.size_tensor([(3 - n) // 2, (n - 4) // maximum(n - 3, 1), n * n - 1, 7])
        return [p.add(x, 1), p.reshaped(x, (1, 1)), p.gather(y, p.size_tensor(n - 1), axis=0, wrap=False), sizes, x]

    check(function, tensor(), tensor("n"), sizes=graphs.grid(n=[1, 2, 4, 9]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_windows_whose_padding_depends_on_the_size(dtype):
    def function(x):
        h, w = x.shape[1:3]
        size = (h + 1) // 2, (w + 2) // 3
        same = {"strides": (2, 3), "dilations": (1, 1), "size": size, "padding": ((2 * size[0] - h + 1) // 2, 3)}
        return [
            p.conv(x, weight(3, 2, 2, 6, dtype=dtype), groups=2, **same),
            *(p.pool(x, kind=kind, window=(3, 4), **same) for kind in ("sum", "max")),
            pool(x, "max", (2, 2), dilations=(2, 2), padding=(1, 1)),
        ]

    check(function, tensor(2, "h", "w", 4, dtype=dtype), sizes=graphs.grid(h=[2, 7], w=[3, 8]))


def network(x):
    x = p.permuted(x, p.CHANNELS_LAST)
    x = p.maximum(p.add(conv(x, weight(3, 3, 3, 8), padding=(1, 1), strides=(2, 2)), weight(8)), 0)
    x = p.multiply(x, p.clamp(p.add(p.multiply(p.mean(x, (1, 2)), 0.2), 0.5), 0, 1))
    x = p.clamp(conv(p.repeat_elements(x, (1, 2, 2, 1)), weight(1, 1, 8, 4)), 0, 6)
    x = p.multiply(pool(x, "sum", (2, 2), strides=(2, 2)), 0.25)
    x = p.multiply(x, p.clamp(p.add(p.multiply(x, 1 / 6), 0.5), 0, 1))
    size = 2 * x.shape[1], 2 * x.shape[2]
    x = p.conv_transpose(x, weight(2, 2, 4, 3), strides=(2, 2), dilations=(1, 1), padding=(0, 0), size=size, groups=1)
    return p.permuted(p.where(p.less(x, 0), p.multiply(x, 0.1), x), p.CHANNELS_FIRST)


def test_a_convolutional_network_is_written_in_onnx_s_own_forms():
    session = check(network, tensor("n", 3, "h", "w"), sizes=graphs.grid(n=[2], h=[1, 6], w=[9]))
    once = "Relu GlobalAveragePool HardSigmoid Mul Resize Clip AveragePool HardSwish DepthToSpace LeakyRelu Identity"
    assert session.ops == {"Conv": 3, **dict.fromkeys(once.split(), 1)}
    assert [d.dim_param or d.dim_value for d in session.model.graph.input[0].type.tensor_type.shape.dim] == [
        *("n", 3, "h", "w")
    ]


def test_a_layer_norm_takes_its_scale_and_shift():
    def function(x):
        return p.add(p.multiply(p.layer_norm(x, epsilon=1e-5), weight(8)), weight(1, 8))

    assert check(function, tensor("n", 8), sizes=[{"n": 3}]).ops == {"LayerNormalization": 1, "Identity": 1}


def weight_dtypes(session):
    return {value.data_type for value in session.model.graph.initializer if len(value.dims) == 4}


def test_half_precision_halves_the_weights_but_for_the_named_operators():
    sizes = [{"n": 1, "h": 6, "w": 4}]
    session = check(network, tensor("n", 3, "h", "w"), sizes=sizes, precision="fp16", tolerance=1e-2)
    assert weight_dtypes(session) == {TensorProto.FLOAT16}
    graph = graphs.build(network, tensor("n", 3, "h", "w"))
    next(node for node in graph.nodes if node.op is p.conv).origin = Origin("conv2d")
    assert weight_dtypes(Session(to_onnx(graph, "fp16", ["conv2d"]))) == {TensorProto.FLOAT16, TensorProto.FLOAT}


def test_half_precision_spares_indices_sums_and_constants_that_do_not_fit():
    def function(x):
        places = p.converted(p.multiply(p.converted(p.iota(length=x.shape[0]), FLOAT32), 0.75), INT64)
        scaled = p.converted(p.multiply(p.add(x, 3), 1001), INT64)
        total = p.reduce(p.add(p.absolute(x), 30), kind="sum", axes=(0,))
        return [places, scaled, total, p.multiply(x, 1e9), p.divide(x, p.sqrt(p.add(p.subtract(x, x), 1e-12)))]

    check(function, tensor("n"), sizes=[{"n": 5000}], precision="fp16", tolerance=2e-3)


def test_a_symbol_that_no_input_shows_is_a_further_input():
    h = symbol("h").size
    graph = graphs.build(lambda x: p.pad(x, before=(h,), after=(0,), value=0), TensorType(FLOAT32, (h // 2,)))
    session = Session(to_onnx(graph))
    assert size_inputs(graph) == [symbol("h")]
    assert session.input_names == ["input0", "size:h"]
    assert session.run([np.ones(1, np.float32), np.array([3])])[0].tolist() == [0, 0, 0, 1]


def test_random_numbers_are_drawn_in_the_graph():
    def function(x):
        return [p.random(distribution=kind, shape=x.shape, dtype=FLOAT32) for kind in ("uniform", "uniform", "normal")]

    first, second, normal = Session(to_onnx(graphs.build(function, tensor("n")))).run([np.zeros(20000, np.float32)])
    np.testing.assert_allclose([first.mean(), normal.mean(), normal.std()], [0.5, 0, 1], atol=0.05)
    assert (first != second).any()


def test_what_onnx_lacks_is_refused(monkeypatch):
    graph = graphs.build(lambda x: pool(p.negate(x), "sum", (2, 2), dilations=(2, 2)), tensor(1, 5, 5, 1))
    assert list(map(refusal, graph.nodes)) == [None, "ONNX has no dilated average pool"]
    with pytest.raises(UnsupportedError, match="no dilated average pool"):
        to_onnx(graph)
    monkeypatch.setattr(writer, "MOST_WEIGHT_BYTES", 1000)
    with pytest.raises(UnsupportedError, match="up to 2 GiB"):
        to_onnx(graphs.build(lambda x: p.add(x, weight(300)), tensor(300)))


@pytest.mark.parametrize("seed", range(int(os.environ.get("OARLOCK_RANDOM_GRAPHS", 45))))
def test_random_graph(seed):
    rng = random.Random(seed)

    def function(x):
        values = [x]
        for _ in range(rng.randint(3, 12)):
            source = values[-1] if rng.random() < 0.8 else rng.choice(values)
            values.append(rng.choice(MOVES)(rng, source, values))
        return [value for value in values[1:] if not value.users or rng.random() < 0.1] or [x]

    type = tensor(rng.choice(["n", 1]), rng.choice(["h", "h", 4]), rng.choice(["w", "w", 1]), rng.choice([1, 3, 8, 18]))
    sizes = [{"n": 1, "h": 1, "w": 1}, {"n": 2, "h": 3, "w": 17}, {"n": 3, "h": 8, "w": 2}]
    precision, tolerance = ("fp16", 5e-2) if seed % 5 == 0 else ("fp32", 1e-4)
    check(function, type, sizes=sizes, precision=precision, tolerance=tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_softmax_keeps_its_floor_for_scores_that_may_be_infinite(dtype):
    rows = np.array([[-np.inf] * 3, [0, -np.inf, 1], [np.inf, 0, np.inf], [np.nan, 0, 1], [1, 2, 3]], dtype)
    check(lambda x: [p.softmax(x, floor=-64.0)], tensor(5, 3, dtype=dtype), inputs=[rows])


@pytest.mark.parametrize("reader", [p.log, lambda y: p.divide(1e-28, y)], ids=["log", "divide"])
def test_softmax_keeps_its_floor_for_readers_of_tiny_results(reader):
    def function(x):
        return [reader(p.transpose(p.softmax(p.matmul(x, x), floor=-64.0), perm=(1, 0)))]

    check(function, tensor(2, 2), inputs=[np.array([[15, 0], [1, -9]], "float32")])


def test_softmax_between_products_is_plain():
    def function(x):
        return [p.matmul(p.softmax(p.multiply(p.matmul(x, x), 0.5), floor=-64.0), x)]

    nodes = onnx.load_from_string(to_onnx(graphs.build(function, tensor(4, 4)))).graph.node
    assert [node.op_type for node in nodes if node.op_type != "Identity"] == ["MatMul", "Mul", "Softmax", "MatMul"]


def test_softmax_keeps_its_floor_in_half_precision():
    rows = np.array([[-np.inf] * 3, [0, -np.inf, 1]], "float32")
    check(lambda x: [p.softmax(x, floor=-64.0)], tensor(2, 3), inputs=[rows], tolerance=1e-3, precision="fp16")
