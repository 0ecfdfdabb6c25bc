import numpy as np
import pytest

from oarlock.backends.cuda.binding import Binder
from oarlock.backends.cuda.program import COUNT_LIMIT, MULTIPROCESSORS, Code, Launch, Program, Reciprocal, Slot
from oarlock.backends.cuda.size_function import size_function
from oarlock.errors import UnsupportedError
from oarlock.ir import Symbol
from oarlock.ir.sizes import maximum, minimum

A, B = Symbol("a"), Symbol("'b\n")


def test_sizes_are_evaluated_as_python_does():
    def formulas(a, b, smaller, larger):
        return [
            7,
            a,
            1 - a,
            a * a * b - 3 * b,
            (a - 5) // 3 * -2,
            (a + 2) // b,
            smaller(a - 4, b),
            larger(a // 2, b) % 3,
        ]

    evaluate = size_function([A, B], [formulas(A.size, B.size, minimum, maximum), []])
    for a, b in np.random.default_rng(0).integers(1, 20, (50, 2)).tolist():
        assert evaluate(a, b) == [formulas(a, b, min, max), []]
    assert size_function([B], [[5 // B.size]])(0) == [[5]]


def binder(choices=(), slots=()):
    return Binder(Program(list(choices), list(slots), [], [], np.zeros(0, np.uint8)))


def launch(name, cost=0, blocks=1, arguments=()):
    return Launch(Code(name, "", 32, 0), arguments, blocks, cost)


def test_the_cheapest_launch_is_taken():
    found = binder([[launch("few", A.size), launch("many", MULTIPROCESSORS.size, A.size)]])
    chosen = [found.bind(count, [10]).launches[0] for count in (11, 9)]
    assert [(candidate.code.name, blocks) for candidate, blocks in chosen] == [("few", 1), ("many", 10)]


def test_a_slot_starts_where_the_highest_below_it_ends():
    slots = [Slot(A.size, 4, ()), Slot(300, 1, ()), Slot(1, 8, (0, 1)), Slot(0, 4, (2,))]
    assert [binder(slots=slots).bind(1, [a]).offsets for a in (64, 129)] == [[0, 0, 512, 768], [0, 0, 768, 1024]]


@pytest.mark.parametrize("large", [{"blocks": A.size}, {"arguments": (-A.size,)}, {"arguments": (Reciprocal(A.size),)}])
def test_only_a_launch_that_is_taken_can_be_too_large(large):
    assert binder([[launch("large", **large)]]).bind(1, [COUNT_LIMIT - 1]).launches
    assert binder([[launch("large", 1, **large), launch("small")]]).bind(1, [1 << 70]).launches
    with pytest.raises(UnsupportedError, match=f"it needs {COUNT_LIMIT} "):
        binder([[launch("large", **large)]]).bind(1, [COUNT_LIMIT])
