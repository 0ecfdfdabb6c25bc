"""What libraries tie to a release of Paddle."""

import functools
import re
import warnings
from collections.abc import Callable
from typing import Any

from oarlock.errors import ArgumentTypeError, OperandError, StateError
from oarlock.paddle.version import full_version

Function = Callable[..., Any]


def _numbers(version: str) -> list[int]:
    numbers = [int(part) for part in version.split(".") if part.isdigit()]
    return numbers + [0] * (4 - len(numbers))


def require_version(min_version: str, max_version: str | None = None) -> None:
    limits = [min_version, full_version if max_version is None else max_version]
    for limit in limits:
        if not isinstance(limit, str) or not re.fullmatch(r"\d+(\.\d+){0,3}", limit):
            raise ArgumentTypeError(f"require_version takes versions such as '2.6.1', not {limit!r}")
    if not _numbers(limits[0]) <= _numbers(full_version) <= _numbers(limits[1]):
        wanted = f"{min_version} or later" if max_version is None else f"{min_version} to {max_version}"
        raise StateError(f"this program needs Paddle {wanted}, but Oarlock follows {full_version}")


def deprecated(
    update_to: str = "", since: str = "", reason: str = "", level: int = 0
) -> Callable[[Function], Function]:
    """Notes it in the docstring. At level 1 a call also warns, from the release `since` on. At level 2 it raises."""
    if level not in (0, 1, 2):
        raise OperandError(f"deprecated: level is 0, 1 or 2, not {level!r}")

    def decorate(function: Function) -> Function:
        details = {"Since": since.strip(), "Use instead": update_to.strip(), "Reason": reason.strip()}
        message = f"{function.__module__}.{function.__name__} is deprecated."
        message += "".join(f" {title}: {detail}." for title, detail in details.items() if detail)
        function.__doc__ = function.__doc__ and f"{message}\n\n{function.__doc__}"

        @functools.wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            if level == 2:
                raise StateError(message)
            if _numbers(since.strip()) <= _numbers(full_version):
                warnings.warn(message, stacklevel=2)
            return function(*arguments, **options)

        return call if level else function

    return decorate
