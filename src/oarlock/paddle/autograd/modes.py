"""Switches the recording of gradients on and off."""

import functools
from collections.abc import Callable
from typing import Any

from oarlock.paddle.core.tape import GRAD_ENABLED


def is_grad_enabled() -> bool:
    return GRAD_ENABLED.get()


class _GradMode:
    """A context manager and a decorator."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(GRAD_ENABLED.get())
        GRAD_ENABLED.set(self._enabled)

    def __exit__(self, *error: object) -> None:
        GRAD_ENABLED.set(self._before.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def switched(*arguments: Any, **options: Any) -> Any:
            with _GradMode(self._enabled):
                return function(*arguments, **options)

        return switched


def no_grad(func: Callable[..., Any] | None = None) -> Any:
    """Use it as `with no_grad():`, `@no_grad()` or `@no_grad`."""
    return _GradMode(False) if func is None else _GradMode(False)(func)


def enable_grad(func: Callable[..., Any] | None = None) -> Any:
    return _GradMode(True) if func is None else _GradMode(True)(func)


class set_grad_enabled(_GradMode):
    """It takes effect at once. As a context manager it also restores the earlier mode."""

    def __init__(self, mode: bool) -> None:
        super().__init__(mode)
        super().__enter__()

    def __enter__(self) -> None:
        pass

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)
