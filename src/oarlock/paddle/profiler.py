"""Names that training scripts import, for when they are asked to profile."""

from contextlib import ContextDecorator, nullcontext

from oarlock.paddle.core.refusals import refused

Profiler, export_chrome_tracing, make_scheduler = (
    refused(f"profiler.{name}", "is not supported; Python's cProfile works on Oarlock's operators")
    for name in ("Profiler", "export_chrome_tracing", "make_scheduler")
)


class RecordEvent(nullcontext["RecordEvent"], ContextDecorator):
    """Marks a stretch of code for a profiler that is running. None ever is."""

    def __init__(self, name: str, event_type: object = None) -> None:
        super().__init__(self)
        self.name, self.event_type = name, event_type

    def begin(self) -> None:
        pass

    end = begin
