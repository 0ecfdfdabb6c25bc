"""Shows how far a pass over the data has come."""

import math
import shutil
import sys
import time
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import numpy as np

_SECONDS_BETWEEN_LOGGED_BARS = 10


class ProgressBar:
    """With `verbose=1` it is a bar that is drawn over itself, and otherwise a line for each update.

    A file cannot be drawn over, so there the bar becomes a plain line every few seconds.
    """

    def __init__(self, num: int | None = None, width: int = 30, verbose: int = 1) -> None:
        self._steps, self._width, self._verbose = num, width, verbose
        self._start = self._last_shown = time.monotonic()
        self._drawn_length = 0

    def update(self, current_num: int, values: Iterable[tuple[str, Any]] = (), is_last: bool = False) -> None:
        if not self._verbose:
            return
        now, is_last = time.monotonic(), is_last or current_num == self._steps
        pace = (now - self._start) / max(current_num, 1)
        count = f"step {current_num:{len(str(self._steps))}}/{self._steps}" if self._steps else f"step {current_num:3}"
        facts = [f"{name}: {_formatted(value)}" for name, value in values]
        if self._verbose == 1 and self._steps and not is_last:
            facts.append(f"ETA: {timedelta(seconds=round(pace * (self._steps - current_num)))}")
        details = "".join(f" - {fact}" for fact in (*facts, f"{_duration(pace)}/step"))
        if self._verbose == 1 and (sys.stdout.isatty() or "ipykernel" in sys.modules):
            self._draw(count, current_num, details, is_last)
        elif self._verbose > 1 or is_last or now - self._last_shown >= _SECONDS_BETWEEN_LOGGED_BARS:
            print(count + details, flush=True)
            self._last_shown = now

    def _draw(self, count: str, done: int, details: str, is_last: bool) -> None:
        # A line that wraps could not be drawn over.
        room = shutil.get_terminal_size().columns - 1 if sys.stdout.isatty() else sys.maxsize
        width = min(self._width, room - len(f"{count} []{details}"))
        if self._steps and width > 0:
            count += f" [{'=' * (width * done // self._steps):.<{width}}]"
        line = (count + details).ljust(self._drawn_length)
        line = line if is_last else line[:room]
        self._drawn_length = len(line)
        print(f"\r{line}", end="\n" if is_last else "", flush=True)


def _formatted(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_formatted, value))
    if isinstance(value, float | np.floating):
        return f"{value:.4e}" if 0 < math.fabs(value) <= 1e-3 else f"{value:.4f}"
    return str(value)


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.0f}{unit}"
