"""Operators on sequences that lie end to end, against NumPy on one sequence at a time."""

import itertools

import numpy as np
import pytest

import oarlock
from tests.support.model_files import LegacyModel
from tests.testing.kits import named, op_test

LOD = [[2, 0, 3]]


def floats(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape)


def pieces(rows):
    return np.split(rows, np.cumsum(LOD[0])[:-1])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def walked(cell, rows, firsts, is_reverse):
    order = slice(None, None, -1 if is_reverse else 1)
    runs = [
        list(itertools.accumulate(x[order], cell, initial=first)) for x, first in zip(pieces(rows), firsts, strict=True)
    ]
    return np.array([state for run in runs for state in run[1:][order]])


def gru(rows, weight, firsts, is_reverse=False):
    def cell(state, row):
        update, reset = np.split(sigmoid(row[:4] + state @ weight.flat[:8].reshape(2, 4)), 2)
        return (1 - update) * state + update * np.tanh(row[4:] + (reset * state) @ weight.flat[8:].reshape(2, 2))

    return walked(cell, rows, firsts, is_reverse)


def lstm(rows, weight, bias, firsts, is_reverse=False):
    def cell(state, row):
        (candidate, admit, keep, show), old = np.split(row + bias[0, :8] + state[0] @ weight, 4), state[1]
        peeps = bias[0, 8:].reshape(3, 2)
        new = sigmoid(keep + peeps[1] * old) * old + sigmoid(admit + peeps[0] * old) * np.tanh(candidate)
        return np.array([sigmoid(show + peeps[2] * new) * np.tanh(new), new])

    return walked(cell, rows, firsts, is_reverse).swapaxes(0, 1)


@pytest.mark.parametrize("is_reverse", [False, True])
def test_each_sequence_of_a_gru_starts_from_its_own_state(is_reverse):
    x, wx, wh, bias, h0 = floats(5, 3), floats(3, 6), floats(2, 6), floats(1, 6), floats(3, 2)
    inputs = {"X": (x, LOD), "WeightX": wx, "WeightH": wh, "Bias": bias, "H0": h0}
    outputs = {"Hidden": (gru(x @ wx + bias, wh, h0, is_reverse), LOD)}
    test = op_test("fusion_gru", inputs, {"is_reverse": is_reverse}, outputs)
    test.check_output()
    test.backends = ["reference"]
    test.check_grad(["X", "H0"], "Hidden")


def test_multi_gru_on_bytes_joins_two_directions():
    x, wx, wh = np.uint8(floats(5, 3) * 60 + 64), np.float32(floats(2, 3, 6)), np.float32(floats(2, 2, 6))
    halves = [gru((x - 64.0) / 60 @ wx[side], wh[side], np.zeros((3, 2)), side) for side in (0, 1)]
    inputs = {"X": (x, LOD), "WeightX": named("x", wx), "WeightH": named("h", wh)}
    outputs = {"Hidden": np.uint8(np.rint(np.hstack(halves) * 60 + 64))}
    op_test("multi_gru", inputs, {"Scale_data": 60.0, "Shift_data": 64.0}, outputs).check_output()


def test_an_lstm_has_peepholes():
    x, weight, bias, firsts = floats(5, 8), floats(2, 8), floats(1, 14), floats(3, 2, 2)
    inputs = {"Input": (x, LOD), "Weight": weight, "Bias": bias, "H0": firsts[:, 0], "C0": firsts[:, 1]}
    outputs = dict(zip(("Hidden", "Cell"), lstm(x, weight, bias, firsts, True), strict=True))
    test = op_test("lstm", inputs, {"is_reverse": True}, outputs, backends=["reference"])
    test.check_output()
    test.check_grad(["Bias"], "Hidden")


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_model_takes_its_input_for_one_sequence_of_any_length(tmp_path, backend):
    weights, model = {"WeightX": floats(3, 8), "WeightH": floats(2, 8), "Bias": floats(1, 14)}, LegacyModel()
    slots = {slot: model.parameter(slot, np.float32(x)) for slot, x in weights.items()}
    hidden = model.op("fusion_lstm", {"X": model.input("x", [-1, 3]), **slots}, "Hidden")
    model.output(model.op("sequence_pool", {"X": hidden}, pooltype="MAX"))
    engine, x = oarlock.load(model.save(tmp_path), backend=backend), floats(5, 3)
    states = lstm(x @ weights["WeightX"], weights["WeightH"], weights["Bias"], np.zeros((3, 2, 2)))[0]
    for rows, expected in list(zip(pieces(x), pieces(states), strict=True))[::2]:
        (pooled,) = engine.run({"x": np.float32(rows)}).values()
        np.testing.assert_allclose(pooled, expected.max(0, keepdims=True), atol=1e-6)


POOLS = {
    "AVERAGE": lambda x: x.mean(0),
    "SUM": lambda x: x.sum(0),
    "SQRT": lambda x: x.sum(0) / len(x) ** 0.5,
    "MAX": lambda x: x.max(0),
    "FIRST": lambda x: x[0],
    "LAST": lambda x: x[-1],
}


@pytest.mark.parametrize("kind", POOLS)
def test_pools_pad_an_empty_sequence(kind):
    x = floats(5, 2)
    outputs = {"Out": np.array([POOLS[kind](rows) if len(rows) else [7, 7] for rows in pieces(x)])}
    test = op_test("sequence_pool", {"X": (x, LOD)}, {"pooltype": kind, "pad_value": 7.0}, outputs)
    test.backends = ["reference"]
    test.check_output()
    test.check_grad(["X"], "Out")


def test_convolutions_stop_at_the_ends_of_a_sequence():
    x, filter, ahead = floats(5, 2), floats(6, 4), floats(2, 2)
    padded = [np.pad(rows, [(1, 1), (0, 0)]) for rows in pieces(x)]
    windows = np.array([rows[start : start + 3] for rows in padded for start in range(len(rows) - 2)])
    attrs, outputs = {"contextLength": 3, "contextStart": -1}, {"Out": windows.reshape(5, 6) @ filter}
    op_test("sequence_conv", {"X": (x, LOD), "Filter": filter}, attrs, outputs).check_output()
    op_test("row_conv", {"X": (x, LOD), "Filter": ahead}, {}, {"Out": (windows[:, 1:] * ahead).sum(1)}).check_output()


def test_crf_decoding_finds_the_best_of_all_paths():
    emission, transition = floats(5, 3), floats(5, 3)[::-1] * 2

    def best(rows):
        def score(path):
            moves = sum(transition[2 + old, new] for old, new in itertools.pairwise(path))
            return transition[0, path[0]] + transition[1, path[-1]] + moves + rows[range(len(rows)), path].sum()

        return max(itertools.product(range(3), repeat=len(rows)), key=score)

    tags = np.concatenate([best(rows) for rows in pieces(emission) if len(rows)])
    inputs = {"Emission": (emission, LOD), "Transition": transition}
    op_test("crf_decoding", inputs, {}, {"ViterbiPath": tags[:, None]}).check_output()


def test_ctc_sums_over_the_paths_of_each_sequence():
    logits, lod = floats(5, 3), [[2, 3]]
    chances = np.split(np.exp(logits) / np.exp(logits).sum(1, keepdims=True), [2])

    def loss(rows, label):
        paths = itertools.product(range(3), repeat=len(rows))
        fitting = [path for path in paths if [symbol for symbol, _ in itertools.groupby(path) if symbol] == label]
        return [-np.log(sum(rows[range(len(rows)), path].prod() for path in fitting))]

    inputs = {"Logits": (logits, lod), "Label": (np.int32([[2], [1], [2]]), [[1, 2]])}
    test = op_test("warpctc", inputs, {}, {"Loss": np.array([*map(loss, chances, [[2], [1, 2]])])})
    test.backends = ["reference"]
    test.check_output()
    test.check_grad(["Logits"], "Loss")


def test_edit_distances_pair_the_sequences():
    inputs = {"Hyps": (np.c_[[1, 2, 3, 4, 5]], LOD), "Refs": (np.c_[[2, 7, 7, 3, 5]], [[1, 2, 2]])}
    op_test("edit_distance", inputs, {}, {"Out": np.float32([[1], [2], [1]])}).check_output()
