"""A property that is computed once, without a lock.

Before Python 3.12, `functools.cached_property` holds one lock for all the objects of a class. Two threads that
compute properties of each other's kind then wait for ever, and so does the child of a fork that copies it held.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Result = TypeVar("_Result")


class cached_property(Generic[_Result]):
    """Threads that race may each compute it, and all get the first result."""

    def __init__(self, compute: Callable[[Any], _Result]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _Result:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))  # type: ignore[no-any-return]
