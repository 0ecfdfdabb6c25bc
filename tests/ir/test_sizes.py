"""Symbolic sizes against Python's own integers."""

import operator
import pickle
import subprocess
import sys

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from oarlock.ir import Condition, Symbol, sizes
from oarlock.ir.shapes import flatten_index, reshape_groups, unflatten_index

A, B, C = SYMBOLS = Symbol("a", low=1), Symbol("b"), Symbol("c", -3, 5)
a, b, c = (symbol.size for symbol in SYMBOLS)
quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

# A formula is a symbol, an integer, or a function with two formulas.
leaves = st.sampled_from(SYMBOLS) | st.integers(-9, 9)
divisors = st.sampled_from([A, -3, 1, 2, 3, 4, 16])
formulas = st.recursive(
    leaves,
    lambda parts: (
        st.tuples(st.sampled_from([operator.add, operator.sub, operator.mul, min, max]), parts, parts)
        | st.tuples(st.sampled_from([operator.floordiv, operator.mod]), parts, divisors)
    ),
    max_leaves=6,
)
points = st.fixed_dictionaries({A: st.integers(1, 40), B: st.integers(0, 40), C: st.integers(-3, 5)})


def on_integers(formula, point):
    if isinstance(formula, tuple):
        return formula[0](*(on_integers(part, point) for part in formula[1:]))
    return point.get(formula, formula)


def as_size(formula):
    if isinstance(formula, tuple):
        function = {min: sizes.minimum, max: sizes.maximum}.get(formula[0], formula[0])
        return function(*map(as_size, formula[1:]))
    return formula.size if isinstance(formula, Symbol) else formula


@quick
@given(formulas, points)
def test_simplifying_keeps_the_value_and_bounds_hold_it(formula, point):
    size, expected = as_size(formula), on_integers(formula, point)
    assert sizes.evaluate(size, point) == expected
    assert sizes.substitute(sizes.substitute(size, {A: point[A]}), point) == expected
    low, high = sizes.bounds(size)
    assert low <= expected <= high


@quick
@given(formulas, formulas, formulas)
def test_equal_polynomials_have_one_form(first, second, third):
    x, y, z = map(as_size, (first, second, third))
    assert (x + y) * z == z * y + x * z
    assert hash(x * y + z) == hash(z + y * x)
    assert type(x - x) is int
    assert (x * 6 + 5) // 6 == x


@quick
@given(formulas, formulas, points)
def test_what_is_proved_is_true(first, second, point):
    x, y = as_size(first), as_size(second)
    gap = on_integers(first, point) - on_integers(second, point)
    # The tightest claim that is false at this point.
    assert not sizes.proved_at_least(x, y + gap + 1)
    for shift in (-1, 0, 1):
        for relation, truth in (("==", shift == 0), (">=", shift <= 0)):
            condition = Condition(x, relation, y + gap + shift)
            assert condition.holds(point) == truth
            assert condition.decide() in (None, truth)


def test_what_models_need_is_proved():
    assert ((a + 1) // 2 + 1) // 2 == (a + 3) // 4
    assert a * b * 6 // (a * 2) == b * 3
    assert sizes.proved_at_least(a, 2 * (a // 2))
    assert sizes.proved_at_least(2 * sizes.ceil_divide(a, 2), a)
    assert Condition(sizes.ceil_divide(a, 16), "==", 2 * sizes.ceil_divide(a, 32)).decide() is None


def test_stride():
    assert sizes.stride_of(3 * a * b + a + b // 2, A) == 3 * b + 1
    assert sizes.stride_of(b, A) == 0
    assert sizes.stride_of(a * a, A) is None
    assert sizes.stride_of(a // 2, A) is None


@quick
@given(st.lists(st.sampled_from([1, 2, 5, a, a + 1, 2 * a]), min_size=1, max_size=4), points)
def test_flatten_and_unflatten_agree_with_numpy(shape, point):
    concrete = [sizes.evaluate(size, point) for size in shape]
    point = {**point, B: point[B] * 37 % int(np.prod(concrete))}
    index = unflatten_index(b, shape)
    assert tuple(sizes.evaluate(position, point) for position in index) == np.unravel_index(point[B], concrete)
    assert sizes.evaluate(flatten_index(index, shape), point) == point[B]


def test_a_reshape_splits_into_independent_runs_of_axes():
    assert reshape_groups((a, 1, 6, b), (a, 2, 3 * b)) == [([0], [0]), ([2, 3], [1, 2])]
    assert sorted(reshape_groups((a, 4), (b, 2, 2))) == [([0], [0]), ([1], [1, 2])]


def test_a_size_from_another_process_is_the_same_key():
    program = "import pickle, sys; from oarlock.ir import Symbol; h = Symbol('h').size\n"
    program += "sys.stdout.buffer.write(pickle.dumps({(h + 15) // 16 * h: 'found'}))"
    stored = pickle.loads(subprocess.check_output([sys.executable, "-c", program]))
    h = Symbol("h").size
    assert stored[(h + 15) // 16 * h] == "found"
