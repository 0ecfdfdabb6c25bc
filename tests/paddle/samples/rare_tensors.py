"""Special functions, assembled tensors, graphs, sound, metrics and matrices of derivatives."""

import importlib

import numpy as np

from tests.paddle.sample import Sample, floats, ints

X, WIDE = floats(3, 4), np.float32([-70, -20, -1, 1e-3, 0.5, 8, 49, 51, 80])
EDGES = np.int64([0, 1, 2, 0]), np.int64([1, 2, 1, 1])
EAGER = {"static": False}
VALUES_ONLY = {"static": False, "gradient": False}


def module(p, name):
    return importlib.import_module(f"{p.__name__}.{name}")


def metrics(p, scores, labels):
    metric, chances, found = module(p, "metric"), p.nn.functional.softmax(scores[:, :2] * 3), []
    accuracy = metric.Accuracy((1, 2))
    for rows in (slice(7), slice(7, None)):
        found += accuracy.update(accuracy.compute(scores[rows], labels[rows]))
    for one, given in (
        (metric.Precision(), chances[:, 1:]),
        (metric.Recall(), chances[:, 1:]),
        (metric.Auc(), chances),
    ):
        one.update(given.numpy(), labels.numpy() % 2)
        found.append(one.accumulate())
    return p.to_tensor(np.float64([*found, *accuracy.accumulate()])), metric.accuracy(scores, labels, 2)


def derivatives(p, x):
    x.stop_gradient = False
    row = x[0]
    single = p.autograd.jacobian(row[:2].sin() * row[2:], row), p.autograd.hessian((row.sin() * row[0]).sum(), row)
    return [matrix[:] for matrix in (*single, p.autograd.jacobian(x[:, :2] * x[:, 1:3], x, 0))]


def initialised(p):
    starts = p.nn.initializer.Dirac(2), p.nn.initializer.Bilinear()
    return [p.nn.Conv2D(3, 4, 4, weight_attr=p.ParamAttr(initializer=start)).weight for start in starts]


def windows(p):
    kinds = ("hann", "hamming", "blackman", "bartlett", "bohman", "cosine", "triang", ("gaussian", 2), ("kaiser", 3))
    return [module(p, "audio").functional.get_window(kind, size) for kind in kinds for size in (6, 7)]


def sent(how):
    def call(p, x, y, sources, targets):
        return module(p, "geometric").send_ue_recv(x, y, sources, targets, "mul", how)

    return Sample(f"send_{how}", call, (X, floats(4, 1), *EDGES), paddle_gradient=how in ("sum", "mean"), **EAGER)


def compared_in_place(p, x, y):
    names = ("equal_", "less_", "less_than_", "less_equal_", "greater_than_", "greater_equal_")
    return [getattr(p, name)(x.clone(), y) for name in names]


def with_pytorch_keywords(p, x, index):
    return [
        p.add(input=x, other=x[0]),
        p.pow(input=x, exponent=2),
        p.concat(tensors=[x, x], dim=1),
        p.median(x, dim=1),
        p.gather(input=x, dim=1, index=index),
        p.tile(input=x, dims=[1, 2]),
        p.nn.functional.normalize(input=x, dim=0, eps=1.0),
        p.linalg.norm(A=x, ord=1, dim=1),
        x.cumsum(dim=1),
        p.sum(x, 1, True),
        p.transpose(x, 1, 0),
        p.index_add(x, 1, index[0], x[:, :2]),
    ]


def with_pytorch_results(p, x):
    compat = module(p, "compat")
    return [
        compat.sort(x, dim=0, descending=True),
        compat.max(x, dim=1),
        compat.min(x, dim=0, keepdim=True),
        compat.min(x),
        compat.max(x, other=-x),
        compat.median(x, dim=1),
        compat.nanmedian(x),
        compat.split(x, 3, dim=1),
        compat.slogdet(x[:, :3]),
    ]


SHAPES, LIMITS = np.float64([1e-3, 0.5, 1, 3, 3, 40, 900]), np.float64([0.2, 2, 0.1, 1, 9, 38, 950])
POINTS = floats(20, 2)

SAMPLES = [
    Sample("softmax_of_one", lambda p, x: p.nn.functional.softmax(x), (np.float32(2),)),
    Sample("gammaincc", lambda p, y: p.gammaincc(p.to_tensor(SHAPES[:-1]), y), (LIMITS[:-1],)),
    Sample("gammainc", lambda p, a, y: p.gammainc(a, y), (SHAPES, LIMITS), gradient=False, tolerance=1e-12),
    Sample("nextafter", lambda p, x, y: p.nextafter(x, y), (X, X[0]), gradient=False, tolerance=0),
    Sample("histogramdd", lambda p, x, w: p.histogramdd(x, [2, 3], weights=w), (POINTS, floats(20)), gradient=False),
    Sample("histogramdd_density", lambda p, x: p.histogramdd(x, 2, [0, 1, -1, 0.5], True), (POINTS,), gradient=False),
    Sample("range", lambda p: [p.range(1, 5, 2), p.range(3), p.range(4, 1, -2, "int32")], gradient=False),
    Sample("compared_in_place", compared_in_place, (X, X[0]), **VALUES_ONLY),
    Sample("pytorch_keywords", with_pytorch_keywords, (X, np.int64([[0, 3], [1, 1], [2, 0]])), gradient=False),
    Sample("pytorch_results", with_pytorch_results, (X,), gradient=False),
    Sample("erfinv", lambda p, x: p.erfinv(x), (np.float32([-0.999, -0.3, 0, 1e-4, 0.7]),)),
    Sample("erfinv_ends", lambda p, x: p.erfinv(x), (np.float32([-1, 1, 0.9999999]),), **VALUES_ONLY),
    Sample("bessel", lambda p, x: [p.i0(x), p.i1(x)], (X * 5,)),
    Sample("scaled_bessel", lambda p, x: [p.i0e(x), p.i1e(x)], (WIDE,)),
    Sample("frexp", lambda p, x: p.frexp(x), (np.float32([0, -4, 0.3, 1e10]),), **VALUES_ONLY),
    Sample("renorm", lambda p, x: p.renorm(x, 2.0, 1, 0.9), (X,), paddle_gradient=False),
    Sample("reduce_as", lambda p, x: p.reduce_as(x, x[0, :, :1].detach()), (floats(2, 3, 4),), paddle_gradient=False),
    Sample("shard_index", lambda p, x: p.shard_index(x, 10, 3, 1), (ints(6, 1),)),
    Sample("vander", lambda p, x: [p.vander(x, 3), p.vander(x, 2, True)], (X[0],), paddle_gradient=False),
    Sample("cartesian_prod", lambda p, x, y: p.cartesian_prod([x, y]), (X[0], X[1, :2])),
    Sample("block_diag", lambda p, x, y: p.block_diag([x, y]), (X, X[0]), **EAGER),
    Sample("combinations", lambda p, x: [p.combinations(x, 3), p.combinations(x, 2, True)], (X[0],), **EAGER),
    Sample(
        "diagonal",
        lambda p, x, y: p.diagonal_scatter(x, y, 1, 2, 0),
        (floats(4, 2, 3), floats(2, 3)),
        paddle_gradient=False,
        **EAGER,
    ),
    Sample(
        "windows",
        lambda p, x: [x.unfold(0, 2, 1), x.as_strided([2, 2], [5, 2], x.element_size())],
        (X,),
        paddle_gradient=False,
        **EAGER,
    ),
    Sample("pdist", lambda p, x: p.pdist(x, 3.0), (X,), paddle_gradient=False, **EAGER),
    *map(sent, ("sum", "mean", "max", "min")),
    Sample("segments", lambda p, *x: module(p, "geometric").segment_mean(*x), (X, np.int64([0, 0, 2])), **EAGER),
    Sample(
        "mfcc",
        lambda p, x: module(p, "audio").features.MFCC(8000, 5, 64, n_mels=8)(x),
        (floats(2, 200),),
        **VALUES_ONLY,
    ),
    Sample("audio_windows", windows, **VALUES_ONLY),
    Sample("metrics", metrics, (floats(20, 4), ints(20, 1, high=4)), **VALUES_ONLY),
    Sample("derivatives", derivatives, (X,), **VALUES_ONLY),
    Sample("initialised", initialised, **VALUES_ONLY),
]
