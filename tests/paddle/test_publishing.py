"""What all public functions share, and the small names beside them."""

import inspect
import pickle

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import ArgumentTypeError, OarlockError, OperandError, UnsupportedError
from oarlock.paddle.core.tensor import PRINT_OPTIONS

X = paddle.to_tensor([[3.0, 1.0], [2.0, 4.0]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paddle.i0(None), "i0: 'x' must be a tensor, not NoneType"),
        (lambda: paddle.cummax([1, 2], 0), "cummax: 'x' must be a tensor, not list"),
        (lambda: paddle.nn.functional.prelu(X, weight=1), "prelu: 'weight' must be a tensor, not int"),
        (lambda: X.masked_select([True]), "masked_select: 'mask' must be a tensor"),
        (lambda: paddle.fft.fft(input=np.ones(2)), "fft: 'x' must be a tensor, not ndarray"),
        (lambda: paddle.add(X, y=X, other=X), "'y' is given twice"),
        (lambda: paddle.unbind(X, out=X), "a tensor for each"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(ArgumentTypeError, match=message):
        call()


def test_an_error_in_the_callers_function_passes():
    with pytest.raises(AttributeError, match="missing"):
        X.apply(lambda x: x.missing)


def test_a_function_that_is_unlike_pytorchs_refuses_its_keywords():
    with pytest.raises(TypeError, match="dim"):
        paddle.max(X, dim=0)


def test_any_function_writes_to_out():
    out = paddle.zeros([1, 2])
    assert paddle.index_select(X, paddle.to_tensor([1]), out=out) is out
    assert out.tolist() == [[2, 4]]


def test_a_function_is_one_object_under_all_its_names():
    assert paddle.abs is paddle.tensor.abs is paddle.Tensor.abs
    for function in (paddle.abs, paddle.nn.functional.relu, paddle.linalg.svd, paddle.Tensor.astype):
        assert pickle.loads(pickle.dumps(function)) is function


def test_batches_of_a_reader():
    assert list(paddle.batch(lambda: range(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(paddle.batch(lambda: range(5), 2, drop_last=True)()) == [[0, 1], [2, 3]]


def test_print_options():
    try:
        paddle.set_printoptions(precision=2)
        assert "[0.33]" in repr(paddle.to_tensor([1 / 3]))
    finally:
        PRINT_OPTIONS.clear()


def test_a_capsule_shares_memory():
    x = paddle.zeros([2])
    twin = paddle.from_dlpack(paddle.to_dlpack(x))
    x[1] = 5
    assert twin.tolist() == [0, 5]


def test_random_whole_numbers():
    paddle.seed(0)
    assert set(paddle.zeros([99]).random_(2, 5).tolist()) == {2, 3, 4}
    assert set(paddle.zeros([99], "int32").random_(2).tolist()) == {0, 1}


def test_the_incomplete_gamma_function_at_its_extremes():
    """The median of a gamma number lies a third below its shape."""
    shapes, limits = [1e6, 1e12, 2, 2, 2], [1e6 - 1 / 3, 1e12 - 1 / 3, 0, np.inf, np.nan]
    found = paddle.gammaincc(paddle.to_tensor(shapes, "float64"), paddle.to_tensor(limits, "float64"))
    np.testing.assert_allclose(found.numpy(), [0.5, 0.5, 1, 0, np.nan], atol=1e-8)
    with pytest.raises(OperandError, match="negative"):
        paddle.gammaincc(X, -X)


def test_sparse_tensors_are_refused_by_name():
    with pytest.raises(UnsupportedError, match="to_sparse_coo"):
        X.to_sparse_coo(2)


def test_no_function_trips_over_what_is_no_tensor():
    tripped = []
    for namespace in (paddle, paddle.nn.functional, paddle.linalg, paddle.fft, paddle.vision.ops, paddle.geometric):
        for name, function in list(vars(namespace).items()):
            if not inspect.isfunction(function) or not hasattr(function, "__wrapped__"):
                continue
            required = [p for p in inspect.signature(function).parameters.values() if p.default is p.empty]
            for wrong in (
                (None, [1.0], np.full((2, 2), 0.5)) if required and required[0].annotation is paddle.Tensor else ()
            ):
                try:
                    function(wrong, *(X if p.annotation is paddle.Tensor else 1 for p in required[1:]))
                except AttributeError:
                    tripped.append(name)
                except (OarlockError, TypeError):
                    pass
    assert not tripped


def test_the_device_of_a_tensor_is_a_number():
    assert paddle.get_device(X) == -1


def test_split_refuses_the_keyword_under_which_a_count_would_be_a_size():
    with pytest.raises(TypeError, match="dim"):
        paddle.split(X, 2, dim=1)


def test_compiled_code_sees_a_write_to_the_array_of_from_numpy():
    factors = paddle.from_numpy(array := np.ones(2, np.float32))
    scaled = paddle.jit.to_static(lambda x: x * factors)
    scaled(X)
    array[:] = 2
    assert scaled(X).tolist() == [[6, 2], [4, 8]]


def test_repeat_takes_integers_of_any_kind():
    for first in (3, np.int64(3), paddle.to_tensor(3)):
        assert X.repeat(first, 2).shape == X.repeat([first, 2]).shape == [6, 4]


def test_to_copies_if_it_is_asked_to():
    assert X.to("cpu", non_blocking=True) is X
    assert X.to("float32", copy=True).zero_().sum() == 0 < X.sum()


@pytest.mark.parametrize("limit", [1e5, float("inf")])
def test_renorm_leaves_slices_under_a_high_limit(limit):
    assert paddle.renorm(X, 10, 0, limit).tolist() == X.tolist()


def test_multigammaln_needs_a_dimension():
    with pytest.raises(OperandError, match="at least 1"):
        paddle.multigammaln(X, 0)
