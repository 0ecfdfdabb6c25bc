"""Operators that create, reshape, join and pick."""

import numpy as np

from tests.operators.case import case, floats, integers

BLOCKS = floats((2, 6, 5), (3, 6, 8))


@case(x=BLOCKS)
def reshapes(p, x):
    size = p.shape(x)
    yield from (p.reshape(x, shape) for shape in ([-1], [0, 2, 3, -1], [size[2], -1, 3], size, p.ints(0, -1)))
    yield from (p.flatten(x), p.flatten(x, 1), p.flatten(x, 0, -2), p.transpose(x, [2, 0, 1]))


@case(x=floats((2, 1, 3, 1), (4, 1, 3, 1)))
def squeezes(p, x):
    yield from (p.squeeze(x, axis) for axis in (None, 1, [-1, 1], [1, 2]))
    yield from (p.unsqueeze(x, axis) for axis in (0, -1, [3, 1], [0, -2]))


@case(x=floats((2, 1, 3), (4, 1, 3)))
def expands_and_tiles(p, x):
    batch = p.shape(x)[0]
    yield from (p.expand(x, shape) for shape in ([-1, 4, -1], [2, -1, 5, 3], [batch, batch, 3]))
    yield from (p.tile(x, repeats) for repeats in ([2], [2, 3, 1], [2, 1, 1, 2], [batch, 1], p.ints(1, 2, 2)))
    yield p.expand(p.weight(1, 3), p.shape(x))


@case(x=BLOCKS)
def joins(p, x):
    yield from (p.concat([x, x * 2, x], axis) for axis in (0, 1, -1, p.full([1], 1, "int32")))
    yield from (p.stack([x, x * 2], axis) for axis in (0, 2, -1))
    yield from (p.concat([x]), p.concat([x[:, :0], x], 1))


@case(x=BLOCKS)
def splits(p, x):
    for sections, axis in ((3, 1), (1, 0), ([1, -1, 2], 1), ([2, -1], -1), ([p.full([1], 2, "int32"), 4], 1)):
        yield from p.split(x, sections, axis)
    yield from p.split(x, 2, p.full([1], 1, "int32"))


@case(x=BLOCKS)
def slices(p, x):
    last = p.shape(x)[2]
    yield from (x[0], x[-1], x[:, -2, 1:], x[1, 2, 3], x[:, :, :-1], x[:, 2:100, -100:3], x[:, :, last - 1])
    yield from (p.slice(x, [2], [last // 2], [last]), p.slice(x, [1, 2], p.ints(1, -3), p.ints(4, 99)))
    yield p.slice(x, [-1], [1], [2**31 - 1])


@case(x=BLOCKS, index=integers((4,), (1,), low=0, high=2))
def gathers(p, x, index):
    yield from (p.gather(x, index, axis) for axis in (None, 1, 2, p.full([1], 1, "int32")))
    yield from (p.gather(x, p.unsqueeze(index, 1)), p.gather(x, index[0], 1), p.gather(x, p.cast(index, "int32")))


@case(x=BLOCKS, value=floats((1,), (1,)))
def creation(p, x, value):
    size = p.shape(x)
    yield from (p.full([2, 3], 1.5), p.full([], 7, "int32"), p.full([2], True, "bool"), p.full([1], 2**40 + 1, "int64"))
    yield from (p.full(size, 0.1), p.full([size[0], 2], -3, "int64"), p.full([size[2]], value))
    yield from (p.full_like(x, 2.5), p.full_like(x, 3, "int64"), p.zeros_like(x), size, p.numel(x))
    yield from (p.assign(np.array([[1, 0, 3]], dtype)) for dtype in ("float32", "int32", "int64", "bool"))
    yield x * p.cast(size[2], "float32")


@case(x=floats((2, 3), (0, 3)))
def empty_batch(p, x):
    return p.F.relu(x), p.matmul(x, p.weight(3, 2)), p.concat([x, x], 1), p.sum(x, 1), p.flatten(x)


@case(x=floats((2, 6, 3, 2), (1, 6, 1, 5)), only="pir")
def operators_that_only_converted_models_have(p, x):
    return p._pir_ops.shape(x), p._pir_ops.shuffle_channel(x, 2)


@case(x=floats((2, 9), (1, 3), (3, 1)))
def slices_that_some_sizes_clamp(p, x):
    return [p.slice(x, [1], [start], [end]) for start, end in ((0, 5), (-5, 99), (-99, 1), (0, 10**7))]
