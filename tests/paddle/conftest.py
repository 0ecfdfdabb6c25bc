"""Makes eager calls of any size run on generated code."""

import pytest

from oarlock.paddle.core import dispatch, general_traces
from oarlock.paddle.core.compiled import excess, functions, hot_calls
from oarlock.paddle.optimizer import fused


def forget_hot_calls():
    for table in (hot_calls._sites, hot_calls._sites_of_calls, dispatch._traced_calls, general_traces._families):
        table.clear()
    fused._update_for.cache_clear()


@pytest.fixture
def compiled(monkeypatch):
    """Lists whether each compilation took its weights as constant."""
    seen, kind = [], functions.CompiledFunction

    def compile(*arguments):
        function = kind(*arguments)
        seen.append(bool(arguments[3]))
        return function

    monkeypatch.setattr(hot_calls, "WORK_BEFORE_COMPILING", 1)
    monkeypatch.setattr(excess, "_WORTH_A_CALL", 1)
    monkeypatch.setattr(excess, "_WORTH_TWO_CALLS", 1)
    monkeypatch.setattr(functions, "CompiledFunction", compile)
    forget_hot_calls()
    yield seen
    forget_hot_calls()
