"""What a trace cannot follow runs eagerly under `to_static`, and cannot be saved."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import UnsupportedError


@dataclass(slots=True)
class Slotted:
    count: int = 0


class Shared:
    count = 0


def adds_to_a_set(x):
    seen = set()
    if x.sum() > 0:
        seen.add(1)
    return x + len(seen)


def adds_to_a_deque(x):
    seen = deque()
    while x.sum() > 0:
        x = x - 0.5
        seen.append(1)
    return x + len(seen)


def writes_into_an_array(x):
    shifts = np.zeros(2, np.float32)
    if x.sum() > 0:
        shifts[0] = 1
    return x + paddle.to_tensor(shifts)


def sets_a_slot(x):
    state = Slotted()
    if x.sum() > 0:
        state.count = 3
    return x + state.count


def sets_an_attribute_of_a_class(x):
    Shared.count = 0
    if x.sum() > 0:
        Shared.count = 3
    return x + Shared.count


def advances_an_iterator(x):
    numbers = iter([1, 2])
    if x.sum() > 0:
        next(numbers)
    return x + next(numbers)


def counts_a_growing_list(x):
    rows = [x]
    if x.sum() > 0:
        rows.append(x)
    return x * sum(1 for _ in rows)


def compares_a_growing_list(x):
    rows = []
    if x.sum() > 0:
        rows.append(x)
    return x * 2 if rows == [] else x


def looks_up_a_number(x):
    kind = 2 if x.sum() > 0 else 1
    return x * {1: 5, 2: 7}.get(kind, 0)


def checks_a_flag_by_identity(x):
    is_positive = bool(x.sum() > 0)
    return x * 2 if is_positive is True else x


def catches_what_one_side_raises(x):
    with suppress(ValueError):
        if x.sum() > 0:
            raise ValueError
        x = x * 5
    return x


def catches_the_lack_of_a_value(x):
    try:
        total = float(x.sum())
    except Exception:
        total = 0
    return x * total


REFUSALS = {
    adds_to_a_set: "this set",
    adds_to_a_deque: "this deque",
    writes_into_an_array: "this ndarray",
    sets_a_slot: "this Slotted",
    sets_an_attribute_of_a_class: "this type",
    advances_an_iterator: "this list_iterator",
    counts_a_growing_list: "a list whose length depends",
    compares_a_growing_list: "a list whose length depends",
    looks_up_a_number: "cannot be looked up",
    checks_a_flag_by_identity: "never True or False",
    catches_what_one_side_raises: "catches an error",
}


@pytest.mark.parametrize("function", [*REFUSALS, catches_the_lack_of_a_value])
def test_to_static_gives_the_eager_result(function):
    static = paddle.jit.to_static(function)
    for x in (paddle.ones([2]), -paddle.ones([2])):
        assert static(x).tolist() == function(x).tolist()


@pytest.mark.parametrize("function", REFUSALS)
def test_saving_says_why_it_cannot(function, tmp_path):
    with pytest.raises(UnsupportedError, match=REFUSALS[function]):
        paddle.jit.save(function, tmp_path / "model", [paddle.static.InputSpec([2])])
