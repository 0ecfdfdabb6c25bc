"""Batch and layer normalisation."""

from oarlock import primitives as p
from oarlock.ir import Value
from oarlock.ir.sizes import product
from oarlock.operators.arguments import as_axis
from oarlock.operators.images import channel_axis
from oarlock.operators.operator import operator


@operator()
def batch_norm(
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    *,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool = False,
    trainable_statistics: bool = False,
) -> Value:
    """`momentum` only affects the running statistics, which are not among the results."""
    axis = channel_axis(data_format, x.rank)

    def per_channel(vector: Value) -> Value:
        return p.along_axis(p.converted(vector, x.dtype), axis, x.rank)

    if use_global_stats or (is_test and not trainable_statistics):
        mean, variance = per_channel(mean), per_channel(variance)
    else:
        others = [other for other in range(x.rank) if other != axis]
        mean = p.mean(x, others)
        centred = p.subtract(x, mean)
        variance = p.mean(p.multiply(centred, centred), others)
    factor = p.divide(per_channel(scale) if scale else 1, p.sqrt(p.add(variance, epsilon)))
    shift = p.subtract(per_channel(bias) if bias else 0, p.multiply(mean, factor))
    return p.add(p.multiply(x, factor), shift)


@operator()
def layer_norm(
    x: Value, scale: Value | None = None, bias: Value | None = None, *, epsilon: float = 1e-5, begin_norm_axis: int = 1
) -> Value:
    axis = as_axis(begin_norm_axis, x.rank)
    width = product(x.shape[axis:])
    rows = p.layer_norm(p.reshaped(x, (*x.shape[:axis], width)), epsilon=epsilon)
    for combine, vector in ((p.multiply, scale), (p.add, bias)):
        if vector:
            rows = combine(rows, p.reshaped(p.converted(vector, x.dtype), (width,)))
    return p.reshaped(rows, x.shape)
