"""Variables that only some runs bind: on one side of a branch, or in a loop that may take no turn."""

from types import SimpleNamespace
from typing import Any

from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.nn.control_flow import check


class SometimesBound(SimpleNamespace):
    """What such a variable, attribute or item holds. Where `flag` is false, the tensors in `thing` are zeros."""

    name: str
    flag: Tensor
    thing: Any


def read(held: Any) -> Any:
    """Rewritten code passes all that it reads through here."""
    if not isinstance(held, SometimesBound):
        return held
    check(held.flag, f"{held.name} is read, but the branch or loop that gives it a value did not run")
    return held.thing
