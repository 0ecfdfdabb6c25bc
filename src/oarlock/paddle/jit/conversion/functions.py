"""Gives the form of a callable that traced code runs."""

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from types import CellType, CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any

from oarlock.paddle.jit.conversion import statements
from oarlock.paddle.jit.conversion.growing_lists import indexable, not_growing
from oarlock.paddle.jit.conversion.libraries import is_library
from oarlock.paddle.jit.conversion.names import RUNTIME
from oarlock.paddle.jit.conversion.rewriting import rewrite
from oarlock.paddle.jit.conversion.sources import compiled, source_of
from oarlock.paddle.jit.conversion.stand_ins import stand_in_for
from oarlock.paddle.jit.conversion.unbound import read
from oarlock.paddle.jit.switches import is_left_alone, report_rewritten
from oarlock.recent import Recent

_MOST_FUNCTIONS = 4096
# Code from two files may be equal.
_rewritten: Recent[tuple[str, CodeType], CodeType | None] = Recent(_MOST_FUNCTIONS)


def converted(function: Callable[..., Any]) -> Callable[..., Any]:
    """What it calls is converted in turn, when the call is made."""
    if stand_in := stand_in_for(function):
        return stand_in
    if isinstance(function, FunctionType):
        return _converted_function(function)
    if isinstance(function, MethodType):
        return MethodType(converted(function.__func__), function.__self__)
    if type(function) is functools.partial:
        return functools.partial(converted(function.func), *function.args, **function.keywords)
    call = inspect.getattr_static(type(function), "__call__", None)
    return MethodType(_converted_function(call), function) if isinstance(call, FunctionType) else function


def _converted_function(function: FunctionType) -> Callable[..., Any]:
    code, module = function.__code__, function.__globals__.get("__name__")
    if RUNTIME in code.co_freevars or is_left_alone(function):
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    if is_library(module):
        return _with_converted_inner(function, cells)
    if (key := (code.co_filename, code)) not in _rewritten:
        if source := source_of(function):
            rewrite(source.definition)
            report_rewritten(function, source.definition)
        _rewritten[key] = source and compiled(source, code)
    rewritten = _rewritten[key]
    return function if rewritten is None else _rebuilt(function, rewritten, cells | {RUNTIME: _HELPERS})


def _with_converted_inner(wrapper: FunctionType, cells: dict[str, CellType]) -> Callable[..., Any]:
    """For a library's decorator, such as `no_grad`, around the user's function."""
    inner = getattr(wrapper, "__wrapped__", None)
    if inner is not None and (replacement := converted(inner)) is not inner:
        for name, cell in cells.items():
            with suppress(ValueError):
                if cell.cell_contents is inner:
                    return _rebuilt(wrapper, wrapper.__code__, cells | {name: CellType(replacement)})
    return wrapper


def _rebuilt(function: FunctionType, code: CodeType, cells: dict[str, CellType]) -> FunctionType:
    closure = tuple(cells[name] for name in code.co_freevars)
    twin = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


_HELPERS = CellType(
    SimpleNamespace(**vars(statements) | {each.__name__: each for each in (converted, indexable, not_growing, read)})
)
