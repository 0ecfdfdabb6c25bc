"""Recurrent networks, and tensor arrays outside loops."""

import numpy as np

from tests.operators.case import case, floats

_X = floats((5, 2, 3), (1, 1, 3), (4, 3, 3), low=-1, high=1)
_START = floats((2, 2, 4), (2, 1, 4), (2, 3, 4), low=-1, high=1)
_LENGTHS = [np.int64([5, 2]), np.int64([1]), np.int64([1, 4, 3])]


def _network(layer, *arguments, **options):
    network = layer(3, 4, *arguments, time_major=True, **options)
    network.eval()
    return network


@case(x=_X, lengths=_LENGTHS)
def bidirectional_lstm_with_lengths(p, x, lengths):
    outputs, states = _network(p.nn.LSTM, 2, "bidirect", dropout=0.5)(x, sequence_length=lengths)
    return outputs, *states


@case(x=_X, start=_START)
def bidirectional_gru(p, x, start):
    return _network(p.nn.GRU, 1, "bidirect")(x, start)


@case(x=_X, start=_START, only="legacy")
def simple_networks(p, x, start):
    return *_network(p.nn.SimpleRNN, 2)(x, start), *_network(p.nn.SimpleRNN, activation="relu")(x)


def _written(p, x, appended, replacing):
    first, second = p.full([1], 0, "int64"), p.increment(p.full([1], 0, "int64"))
    array = p.tensor.array_write(x, first)
    p.tensor.array_write(x + 1, second, array)
    p.tensor.array_write(appended, p.tensor.array_length(array), array)
    p.tensor.array_write(replacing, second, array)
    yield from (p.tensor.array_read(array, second), p.tensor.array_length(array))
    yield p.tensor.manipulation.tensor_array_to_tensor(array, axis=1)[0]


@case(x=floats((2, 3), (1, 3)))
def tensor_arrays(p, x):
    return _written(p, x, x - 1, x + 2)


@case(x=floats((2, 3, 2), (1, 3, 2)), only="legacy")
def tensor_arrays_of_differing_sizes(p, x):
    return _written(p, x, p.concat([x, x - 1], 1), x[:, :1])
