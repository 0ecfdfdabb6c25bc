"""Legacy loops and branches, whose blocks assign to outer variables."""

from unittest import mock

import numpy as np

from tests.operators.case import case, floats

_X = floats((4, 3), (1, 3), (2, 3), low=-1, high=1)
_N = [np.int64([3]), np.int64([0]), np.int64([6])]


@case(x=_X, n=_N, only="legacy")
def branches_within_a_loop(p, x, n):
    nn, weight = p.static.nn, p.weight(3, 3)

    def turn(i, value, total):
        value, step = nn.cond(i < 2, lambda: (p.scale(value, 2.0), i + 1), lambda: (value - 1, i + 2))
        return step, value, nn.cond(i < 4, lambda: total + value, lambda: total)

    # Paddle 3.3's own `logical_not`, which `cond` calls, writes PIR only.
    def logical_not(flag):
        result = flag.block.program.current_block().create_var(dtype="bool")
        result.block.append_op(type="logical_not", inputs={"X": flag}, outputs={"Out": result})
        return result

    with mock.patch("paddle.logical_not", logical_not):
        return nn.while_loop(lambda i, *_: i < n, turn, [p.full([1], 0, "int64"), p.matmul(x, weight), x + 1])


@case(x=_X, n=_N, only="legacy")
def outer_variables_written_by_nested_blocks(p, x, n):
    nn, total, items = p.static.nn, x + 1, p.tensor.array_write(x, p.full([1], 0, "int64"))

    def inner(j):
        p.assign(total + x, total)
        return p.increment(j)

    def keep():
        p.tensor.array_write(total, p.tensor.array_length(items), items)

    def outer(i):
        nn.while_loop(lambda j: j < i, inner, [p.full([1], 0, "int64")])
        nn.cond(i < 4, keep)
        return p.increment(i)

    nn.while_loop(lambda i: i < n, outer, [p.full([1], 0, "int64")])
    return p.scale(total), p.tensor.manipulation.tensor_array_to_tensor(items, axis=0, use_stack=True)[0]


@case(x=_X, n=[np.int32([1]), np.int32([0]), np.int32([1])], only="legacy")
def selected_output(p, x, n):
    block = p.static.default_main_program().global_block()
    routes = [block.create_var(dtype="float32", shape=x.shape) for _ in range(2)]
    block.append_op(type="select_output", inputs={"X": x, "Mask": n}, outputs={"Out": routes})
    return [p.legacy("select_input", {"X": routes, "Mask": n}) + x]


@case(x=_X, n=[np.int64([3]), np.int64([1]), np.int64([5])], only="legacy")
def array_filled_from_its_end(p, x, n):
    items = p.tensor.create_array("float32")

    def turn(i, value):
        p.tensor.array_write(value, i - 1, items)
        return i - 1, value + 1

    p.static.nn.while_loop(lambda i, _: p.full([1], 0, "int64") < i, turn, [n + 0, x + 1])
    return [p.tensor.manipulation.tensor_array_to_tensor(items, axis=2, use_stack=True)[0]]
