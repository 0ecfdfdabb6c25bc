"""Any operator as `paddle._C_ops` has it: a function of its operands and attributes, by position."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oarlock.errors import ArgumentTypeError
from oarlock.formats.pir.signatures import SIGNATURES
from oarlock.operators import OPERATORS
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.dtypes import as_dtype
from oarlock.paddle.core.exports import renamed
from oarlock.paddle.core.mutation import overwrite, rebind, write_into
from oarlock.paddle.core.places import as_place
from oarlock.paddle.core.tensor import Tensor

Binding = Callable[..., Any]

_TRANSPOSED = "x filter strides paddings output_padding output_size padding_algorithm groups dilations data_format"
# The rest take their operands and then their attributes, in PIR's order.
_ORDERS = {
    "assign_value": "shape dtype values place",
    "conv2d_transpose": _TRANSPOSED,
    "depthwise_conv2d_transpose": _TRANSPOSED,
    "pad": "x paddings pad_value",
    "randint": "low high shape dtype place",
    "send_u_recv": "x src_index dst_index reduce_op out_size",
    "send_ue_recv": "x y src_index dst_index message_op reduce_op out_size",
    "split_with_num": "x num axis",
    "strided_slice": "x axes starts ends strides",
    "uniform": "shape dtype min max seed place",
    "unique": "x return_index return_inverse return_counts axis dtype",
    "unpool": "x indices ksize strides padding output_size data_format",
}
_IMPLIED = {"unique": {"is_sorted": True}}
# Paddle has added these last parameters, and code that an earlier release generated leaves them out.
_ADDED_LATER = {"repeat_interleave": [-1], "repeat_interleave_with_tensor_index": [-1]}
# Their other results serve only Paddle's gradients, and its bindings hide them.
_FIRST_RESULT_ONLY = frozenset(("dropout", "group_norm", "instance_norm", "layer_norm", "roi_pool", "rrelu"))
_FIRST_RESULT_ONLY |= {"segment_pool", "send_u_recv", "send_ue_recv", "yolo_loss"}
# These take the tensor arrays of programs that are read from files. `tensor/raw_arrays.py` has them for lists.
_ON_ARRAYS = ("array_", "create_array", "slice_array")
# In place, these give their target another shape or dtype.
_RETYPING = frozenset(("cast", "flatten", "reshape", "squeeze", "transpose", "unsqueeze"))
# These read no tensor, so in place they take their target as a further, first argument.
_FILLING = frozenset(("assign_value", "full"))


@functools.cache
def raw_binding(name: str) -> Binding | None:
    """None if there is no such operator. A name that ends in an underscore works in place."""
    operator = name.removesuffix("_")
    if operator not in SIGNATURES or operator.startswith(_ON_ARRAYS):
        return None
    if operator == name:
        return renamed(_by_position(name), name)
    changes_a_tensor = operator in _FILLING or SIGNATURES[operator].operands[:1] == ["t"]
    return renamed(_in_place(operator), name) if changes_a_tensor and SIGNATURES[operator].results == ["t"] else None


def _by_position(name: str) -> Binding:
    signature, defaults = SIGNATURES[name], OPERATORS[name].signature.parameters
    parameters = _ORDERS[name].split() if name in _ORDERS else [*OPERATORS[name].operands, *signature.attributes]
    later = _ADDED_LATER.get(name, [])

    def binding(*arguments: Any) -> Any:
        if len(arguments) + len(later) == len(parameters):
            arguments = (*arguments, *later)
        if len(arguments) != len(parameters):
            raise ArgumentTypeError(f"_C_ops.{name} takes {', '.join(parameters)}, not {len(arguments)} arguments")
        given = dict(zip(parameters, arguments, strict=True))
        if "place" in given:
            as_place(given.pop("place"))
        for parameter, argument in given.items():
            if signature.attributes.get(parameter) == "dtype" and argument is not None:
                given[parameter] = as_dtype(argument)
        # None asks for the default, where there is one.
        passed = {key: x for key, x in given.items() if x is not None or defaults[key].default is defaults[key].empty}
        return _arranged(name, apply_all(name, **passed, **_IMPLIED.get(name, {})), arguments, given)

    return binding


def _arranged(name: str, results: list[Tensor], arguments: Sequence[Any], given: Mapping[str, Any]) -> Any:
    """The results as Paddle nests them. None, or an empty list, stands for what only its gradients need."""
    kinds = SIGNATURES[name].results
    if name == "rnn":
        return results[0], results[1], results[2:]
    if name == "distribute_fpn_proposals":
        levels = given["max_level"] - given["min_level"] + 1
        return results[:levels], results[levels:-1], results[-1]
    if name == "batch_norm":
        for running, updated in zip(arguments[1:3], results[1:3], strict=False):
            overwrite(running, updated.detach())
    if kinds == ["list"]:
        return results
    if len(kinds) == 1 or name in _FIRST_RESULT_ONLY:
        return results[0]
    return (*results, *([] if kind == "list" else None for kind in kinds[len(results) :]))


def _in_place(name: str) -> Binding:
    function = _by_position(name)

    def binding(*arguments: Any) -> Tensor:
        target = arguments[name == "where"] if len(arguments) > (name == "where") else None
        if not isinstance(target, Tensor):
            raise ArgumentTypeError(f"_C_ops.{name}_ changes a tensor, not {type(target).__name__}")
        if name in _FILLING:
            return write_into(target, function(*arguments[1:]))
        if name in _RETYPING:
            return rebind(target, function(*arguments))
        # The gradient may need the old value.
        old = apply("assign", target)
        result = function(*(old if argument is target else argument for argument in arguments))
        # A comparison changes the dtype, but no operand may grow by broadcasting.
        return write_into(target, result) if result.shape == target.shape else overwrite(target, result)

    return binding
