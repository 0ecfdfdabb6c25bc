"""Branches and loops: plain Python in eager mode, and nodes with bodies in a program."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import BOOL, is_integer
from oarlock.paddle.core.dispatch import RECORDER, apply, apply_all
from oarlock.paddle.core.elementwise import binary
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.nn.recording import record_branch, record_loop
from oarlock.paddle.static.recorder import active_recorder

_Branch = Callable[[], Any]


def cond(
    pred: Tensor,
    true_fn: _Branch | None = None,
    false_fn: _Branch | None = None,
    name: str | None = None,
    return_names: Sequence[str] | None = None,
) -> Any:
    """`return_names` only label the results."""
    branches = [(lambda: None) if function is None else function for function in (true_fn, false_fn)]
    _require_callable("cond", *branches)
    if isinstance(pred, bool):
        return branches[not pred]()
    _check_condition(pred, "cond")
    if RECORDER.get() is None:
        return branches[not pred]()
    return record_branch(
        active_recorder("cond"), pred if pred._dtype == BOOL else apply("cast", pred, dtype=BOOL), branches
    )


def while_loop(
    cond: Callable[..., Tensor],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> list[Any]:
    """`is_test` only tells Paddle to keep nothing for a gradient."""
    _require_callable("while_loop", cond, body)
    if not isinstance(loop_vars, list | tuple):
        raise ArgumentTypeError(f"while_loop: loop_vars must be a list or a tuple, not {type(loop_vars).__name__}")
    if not loop_vars:
        raise OperandError("while_loop: loop_vars is empty")

    def test(variables: Sequence[Any]) -> Tensor:
        condition = cond(*variables)
        _check_condition(condition, "while_loop")
        if condition._dtype != BOOL:
            raise ArgumentTypeError(f"while_loop: the condition must be bool, not {condition._dtype}")
        return condition

    def step(variables: Sequence[Any]) -> list[Any]:
        returned = body(*variables)
        following = list(returned) if isinstance(returned, list | tuple) else [returned]
        if len(following) != len(variables):
            raise OperandError(f"while_loop: the body takes {len(variables)} values, but gives {len(following)}")
        return following

    variables = list(loop_vars)
    if RECORDER.get() is not None:
        return list(record_loop(active_recorder("while_loop"), test, step, variables))
    while test(variables):
        variables = step(variables)
    return variables


def case(
    pred_fn_pairs: Sequence[tuple[Tensor, _Branch]], default: _Branch | None = None, name: str | None = None
) -> Any:
    """Calls the first function whose condition holds. Without a default, the last one serves as that."""
    pairs = list(pred_fn_pairs) if isinstance(pred_fn_pairs, list | tuple) else []
    if not pairs or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise ArgumentTypeError("case: pred_fn_pairs must be a list of one or more pairs (condition, function)")
    choose = pairs.pop()[1] if default is None else default
    _require_callable("case", choose, *(function for _, function in pairs))
    for pred, function in reversed(pairs):
        choose = functools.partial(cond, pred, function, choose)
    return choose()


def switch_case(
    branch_index: Tensor,
    branch_fns: Mapping[int, _Branch] | Sequence[_Branch | tuple[int, _Branch]],
    default: _Branch | None = None,
    name: str | None = None,
) -> Any:
    """Without a default, the function with the largest index serves as that."""
    if not isinstance(branch_index, Tensor) or not is_integer(branch_index._dtype):
        raise ArgumentTypeError("switch_case: branch_index must be a tensor of integers")
    items: Any = branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns
    pairs = [item if isinstance(item, tuple) else (position, item) for position, item in enumerate(items)]
    if not all(len(pair) == 2 and isinstance(pair[0], int) for pair in pairs):
        raise ArgumentTypeError("switch_case: each branch must be a function, or a pair (integer, function)")
    functions: dict[int, _Branch] = dict(pairs)
    if len(functions) < len(pairs):
        raise OperandError(f"switch_case: the indices {[index for index, _ in pairs]} are not distinct")
    return case([(binary("equal", branch_index, index), functions[index]) for index in sorted(functions)], default)


def Assert(cond: Tensor, data: Sequence[Tensor] | None = None, summarize: int = 20, name: str | None = None) -> None:
    """Stops a run in which `cond` is false. Only Paddle prints `data` then."""
    _check_condition(cond, "Assert")
    if cond._dtype != BOOL:
        raise ArgumentTypeError(f"Assert: the condition must be bool, not {cond._dtype}")
    apply_all("assert", cond, list(data or [cond]), summarize=summarize, message=f"{name or 'an assertion'} fails")


def check(condition: Tensor, message: str) -> None:
    # Paddle's operator needs something to print.
    apply_all("assert", condition, [condition], message=message)


def _require_callable(caller: str, *functions: object) -> None:
    for function in functions:
        if not callable(function):
            raise ArgumentTypeError(f"{caller} takes functions, not {type(function).__name__}")


def _check_condition(condition: object, caller: str) -> None:
    if not isinstance(condition, Tensor):
        raise ArgumentTypeError(f"{caller}: the condition must be a tensor, not {type(condition).__name__}")
    if any(size not in (1, -1) for size in condition.shape):
        raise ArgumentTypeError(f"{caller}: the condition must have one element, but has shape {list(condition.shape)}")
