"""Normalisation by batch, layer, group, instance and length."""

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Size, Value, require_equal
from oarlock.ir.sizes import bounds, product
from oarlock.operators.arguments import as_axis
from oarlock.operators.nn.images import channel_axis
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import widened


@operator("batch_norm", "sync_batch_norm")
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
) -> Value | list[Value]:
    """When it uses the batch's statistics, it also gives the next running mean and variance."""
    axis = channel_axis(data_format, x.rank)
    require_equal(mean.type.count, x.shape[axis], "the statistics must have an entry for each channel")
    dtype, x = x.dtype, widened(x)

    def per_channel(vector: Value) -> Value:
        return p.along_axis(p.converted(vector, x.dtype), axis, x.rank)

    def deviation(spread: Value) -> Value:
        return p.sqrt(p.add(spread, epsilon))

    def moved(running: Value, current: Value) -> Value:
        current = p.reshaped(p.converted(p.stop_gradient(current), running.dtype), running.shape)
        return p.add(p.multiply(running, momentum), p.multiply(current, 1 - momentum))

    gain = per_channel(scale) if scale else 1
    if use_global_stats or (is_test and not trainable_statistics):
        # Scaled before it is centred, a large mean would lose the digits that tell the inputs apart.
        result = p.multiply(p.subtract(x, per_channel(mean)), p.divide(gain, deviation(per_channel(variance))))
        return p.converted(p.add(result, per_channel(bias)) if bias else result, dtype)
    others = [other for other in range(x.rank) if other != axis]
    centre = p.mean(x, others)
    centred = p.subtract(x, centre)
    spread = p.mean(p.multiply(centred, centred), others)
    result = p.standardize(x, centre, p.divide(1, deviation(spread)), gain)
    result = p.add(result, per_channel(bias)) if bias else result
    results = [result, moved(mean, centre), moved(variance, spread)]
    if bounds(count := product(x.shape[other] for other in others))[0] <= 1:
        # One element for each channel has no statistics, so Paddle passes it through.
        is_single = p.equal(p.size_tensor(count), 1)
        results = [p.where(is_single, old, new) for old, new in zip((x, mean, variance), results, strict=True)]
    return [p.converted(results[0], dtype), *results[1:]]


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


@operator()
def group_norm(
    x: Value,
    scale: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-5,
    groups: int,
    data_format: str = "NCHW",
) -> Value:
    axis = channel_axis(data_format, x.rank)
    if x.rank < 2 or groups < 1 or x.shape[axis] % groups != 0:
        raise OperandError(f"the channels of {x.type} do not divide into {groups} groups")
    return p.swap_axes(_by_groups(p.swap_axes(x, 1, axis), groups, scale, bias, epsilon), 1, axis)


@operator()
def instance_norm(x: Value, scale: Value | None = None, bias: Value | None = None, *, epsilon: float = 1e-5) -> Value:
    if x.rank < 2:
        raise OperandError(f"the input needs a batch and channels, but is {x.type}")
    return _by_groups(x, x.shape[1], scale, bias, epsilon)


def _by_groups(x: Value, groups: Size, scale: Value | None, bias: Value | None, epsilon: float) -> Value:
    rows = p.reshaped(x, (x.shape[0], groups, x.shape[1] // groups * product(x.shape[2:])))
    result = p.reshaped(p.layer_norm(rows, epsilon=epsilon), x.shape)
    for combine, vector in ((p.multiply, scale), (p.add, bias)):
        if vector:
            result = combine(result, p.along_axis(p.converted(vector, x.dtype), 1, x.rank))
    return result


@operator()
def norm(x: Value, *, axis: int, epsilon: float = 1e-10, is_test: bool = False) -> list[Value]:
    """`x` at unit length, and its lengths. `is_test` only spares Paddle the second."""
    wide = widened(x)
    squares = p.reduce(p.multiply(wide, wide), kind="sum", axes=(as_axis(axis, x.rank),))
    lengths = p.sqrt(p.add(squares, epsilon))
    return [p.converted(result, x.dtype) for result in (p.divide(wide, lengths), lengths)]
