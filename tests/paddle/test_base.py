import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import OperandError, UnsupportedError
from oarlock.paddle import base, pir_utils


@pytest.fixture
def program():
    with pir_utils.IrGuard(), base.program_guard(base.Program()):
        yield


def test_the_guards_restore_the_mode(program):
    with base.dygraph.guard():
        assert paddle.in_dynamic_mode()
    assert base.in_pir_mode()


def test_a_legacy_dtype_is_a_dtype():
    assert paddle.zeros([1], base.core.VarDesc.VarType.INT16).dtype == paddle.int16
    assert int(base.framework.convert_np_dtype_to_proto_type(np.float64)) == 6


def test_a_tensor_with_lengths_can_be_fed(program):
    fed = base.create_lod_tensor(np.float32([1, 2, 3]), [[2, 1]], base.CPUPlace())
    assert fed.lod() == [[0, 2, 3]]
    assert base.Executor().run(feed={"x": fed}, fetch_list=[-paddle.static.data("x", [3])])[0].tolist() == [-1, -2, -3]
    with pytest.raises(OperandError, match="do not add up"):
        base.create_lod_tensor(np.float32([1, 2, 3]), [[2, 2]], base.CPUPlace())


def test_the_global_scope_sets_a_parameter(program):
    weight = paddle.create_parameter([2], "float32")
    result = weight * 2
    base.global_scope().find_var(weight.name).get_tensor().set(np.float32([1, 2]), base.CPUPlace())
    assert base.Executor().run(fetch_list=[result])[0].tolist() == [2, 4]


def test_names_start_again_within_a_guard():
    base.unique_name.generate("probe")
    with base.unique_name.guard():
        assert base.unique_name.generate("probe") == "probe_0"
    assert base.unique_name.generate("probe") != "probe_0"


def test_in_static_mode_a_form_that_works_in_place_leaves_its_argument(program):
    x = paddle.static.data("x", [2])
    with pytest.warns(UserWarning, match="leaves its argument"):
        results = [paddle.unsqueeze_(x, 0), paddle.unsqueeze_(x, 1), x.add_(x), paddle.static.setitem(x, 0, 7), x]
    found = base.Executor().run(feed={"x": np.float32([1, 2])}, fetch_list=results)
    assert [array.tolist() for array in found] == [[[1, 2]], [[1], [2]], [2, 4], [7, 2], [1, 2]]


def test_a_tensor_array_needs_constant_positions(program):
    x, first = paddle.static.data("x", [1, 2]), paddle.zeros([1], "int64")
    array = paddle.tensor.array_write(x * 2, first + 1, paddle.tensor.array_write(x, first))
    joined, sizes = base.Executor().run(
        feed={"x": np.float32([[1, 2]])}, fetch_list=paddle.tensor.tensor_array_to_tensor(array)
    )
    assert (joined.tolist(), sizes.tolist()) == ([[1, 2, 2, 4]], [2, 2])
    with pytest.raises(UnsupportedError, match="must be constant"):
        paddle.tensor.array_read(array, paddle.static.data("i", [1], "int64"))


def test_a_number_in_place_of_a_tensor_and_an_axis_out_of_range_raise_as_in_paddle():
    with pytest.raises(TypeError, match="takes a tensor, not int"):
        paddle.nn.functional.hardswish(1)
    with pytest.raises(IndexError, match="axis -3"):
        paddle.logcumsumexp(paddle.ones([2, 2]), axis=-3)


@pytest.mark.parametrize("name", ["hardswish", "hardsigmoid", "hardshrink", "softshrink", "leaky_relu", "silu"])
def test_an_activation_with_a_fraction_in_it_refuses_integers(name):
    with pytest.raises(TypeError, match="int64"):
        getattr(paddle.nn.functional, name)(paddle.to_tensor([-4, 1, 9]))


def test_unique_works_in_a_program(program):
    x = paddle.static.data("x", [-1], "int64")
    results = [*paddle.unique(x, return_counts=True), *paddle.unique_consecutive(x, return_inverse=True)]
    found = base.Executor().run(feed={"x": np.int64([5, 5, 2, 5])}, fetch_list=results)
    assert [array.tolist() for array in found] == [[2, 5], [1, 3], [5, 2, 5], [0, 0, 1, 2]]


def test_a_global_variable_keeps_what_a_run_assigns(program):
    count = paddle.static.create_global_var([1], 5, "int64", persistable=True)
    paddle.assign(count + 1, count)
    assert [base.Executor().run(fetch_list=[count])[0].item() for _ in range(2)] == [6, 7]


def test_the_axis_of_cumsum_may_be_fed(program):
    total = paddle.cumsum(paddle.ones([2, 2], "int32"), paddle.static.data("axis", [1], "int64"))
    assert base.Executor().run(feed={"axis": np.int64([0])}, fetch_list=[total])[0].tolist() == [[1, 1], [2, 2]]


def test_a_diagonal_is_an_integer():
    with pytest.raises(TypeError, match="diagonal in tril"):
        paddle.tril(paddle.ones([2, 2]), "1")


def test_the_raw_bindings_take_lists_for_tensor_arrays():
    ops, array = paddle._C_ops, paddle._C_ops.create_array("float32")
    for position in range(3):
        ops.array_write_(array, paddle.full([2], position, "float32"), position)
    sums = ops.add_n_array([array, ops.create_array_like(array, 5.0)])
    assert ops.array_to_tensor(ops.slice_array(sums, [1], [9]), 0, True)[0].tolist() == [[6, 6], [7, 7]]
    assert ops.slice_array_dense(sums, [-3]).tolist() == [5, 5]
