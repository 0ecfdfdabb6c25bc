"""Names that training scripts import, and call only when they are asked to profile."""

from oarlock.paddle.core.refusals import refused

Profiler, export_chrome_tracing, make_scheduler = (
    refused(f"profiler.{name}", "is not supported; Python's cProfile works on Oarlock's operators")
    for name in ("Profiler", "export_chrome_tracing", "make_scheduler")
)
