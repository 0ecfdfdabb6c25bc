"""Normalisation, and other operators with parameters."""

import numpy as np

from tests.operators.case import case, floats, integers


@case(x=floats((2, 4, 3, 4), (3, 4, 5, 4)))
def batch_norm(p, x):
    def normalised(x, **options):
        return p.F.batch_norm(x, p.weight(4), p.weight(4, low=0.1), p.weight(4), p.weight(4), **options)

    yield from (normalised(x), normalised(x, epsilon=1e-3), normalised(x, data_format="NHWC"))
    yield from (normalised(x[:, :, 0], data_format="NCL"), normalised(x[:, :, 0, 0], data_format="NC"))
    yield normalised(x, use_global_stats=True)


@case(x=floats((2, 4, 3, 4), (3, 4, 5, 4)), only="pir")
def batch_norm_with_batch_statistics(p, x):
    return [p.F.batch_norm(x, p.weight(4), p.weight(4, low=0.1), p.weight(4), p.weight(4), use_global_stats=False)]


@case(x=floats((2, 3, 5, 19), (1, 1, 5, 19)))
def layer_norm(p, x):
    yield p.F.layer_norm(x, [19], p.weight(19), p.weight(19))
    yield p.F.layer_norm(x, [5, 19], p.weight(95), epsilon=1e-3)
    yield from (p.F.layer_norm(x, [19]), p.F.layer_norm(x, [19], bias=p.weight(19)))


@case(x=floats((2, 4, 3, 5), (1, 4, 2, 2)))
def prelu(p, x):
    return p.F.prelu(x, p.weight(1)), p.F.prelu(x, p.weight(4)), p.F.prelu(x[:, :, 0, 0], p.weight(4))


@case(ids=integers((2, 9), (1, 1), low=0, high=5))
def embedding(p, ids):
    yield from (p.F.embedding(ids, p.weight(5, 7), padding_idx=index) for index in (None, 0, -1))
    yield p.F.embedding(p.cast(ids, "int32"), p.weight(5, 20), sparse=True)


@case(ids=[np.int64([[0, 5, 2]])], only="legacy")
def embedding_with_padding_beyond_the_table(p, ids):
    return [p.legacy("lookup_table_v2", {"Ids": ids, "W": p.weight(5, 3)}, padding_idx=5)]
