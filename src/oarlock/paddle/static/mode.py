"""Switches between eager and static mode, for the calling thread."""

from oarlock.paddle.core.dispatch import RECORDER
from oarlock.paddle.core.places import Place, as_place
from oarlock.paddle.static.program import default_main_program

__all__ = ["disable_static", "enable_static", "in_dynamic_mode"]


def enable_static() -> None:
    RECORDER.set(default_main_program()._recorder)


def disable_static(place: Place | str | None = None) -> None:
    as_place(place)
    RECORDER.set(None)


def in_dynamic_mode() -> bool:
    return RECORDER.get() is None
