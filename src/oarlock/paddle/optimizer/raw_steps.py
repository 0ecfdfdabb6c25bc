"""The optimizers' steps as `paddle._C_ops` has them: by position, and in place."""

from collections.abc import Callable
from typing import Any

from oarlock.errors import ArgumentTypeError
from oarlock.operators import OPERATORS
from oarlock.operators.optimizer_steps import CHANGED_OPERANDS
from oarlock.paddle.autograd import no_grad
from oarlock.paddle.core.dispatch import apply_all
from oarlock.paddle.core.exports import renamed
from oarlock.paddle.core.mutation import overwrite

_NO_DECAY = "lr_ratio coeff with_decay"
# Each is another operator, without some of its parameters. A merged one takes a list for each tensor.
_VARIANTS = {
    "adam_": ("adamw_", _NO_DECAY),
    "merged_adam_": ("adamw_", f"{_NO_DECAY} skip_update lazy_mode min_row_size_to_use_multithread"),
    "merged_momentum_": ("momentum_", ""),
}


def step_binding(name: str) -> Callable[..., Any] | None:
    """None if there is no such optimizer."""
    operator, lacking = _VARIANTS.get(name, (name, ""))
    if operator not in CHANGED_OPERANDS:
        return None
    parameters = [key for key in OPERATORS[operator].signature.parameters if key not in lacking.split()]

    def binding(*arguments: Any) -> tuple[Any, ...]:
        if len(arguments) != len(parameters):
            raise ArgumentTypeError(f"_C_ops.{name} takes {', '.join(parameters)}, not {len(arguments)} arguments")
        given = dict(zip(parameters, arguments, strict=True))
        if name.startswith("merged_"):
            for position in range(len(given["param"])):
                _step(operator, {key: _item(x, position) for key, x in given.items()})
        else:
            _step(operator, given)
        return tuple(given[key] for key in CHANGED_OPERANDS[operator])

    return renamed(binding, name)


def _item(argument: Any, position: int) -> Any:
    """A list of one serves every parameter, and an empty one none."""
    if not isinstance(argument, list | tuple):
        return argument
    return argument[position if len(argument) > 1 else 0] if argument else None


def _step(operator: str, given: dict[str, Any]) -> None:
    with no_grad():
        results = apply_all(operator, **{key: x for key, x in given.items() if x is not None})
        for key, result in zip(CHANGED_OPERANDS[operator], results, strict=True):
            if 0 not in result.shape:
                overwrite(given[key], result)
