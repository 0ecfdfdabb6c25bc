"""What every public function does for its caller: other names for keywords, `out=`, and naming a missing tensor."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Any

from oarlock.errors import ArgumentTypeError, OarlockError
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor.conventions import into

# PyTorch's keywords, which Paddle takes too. Each stands for the first of its parameters that the function has.
_ALIASES = {
    "input": ("x", "arr", "values"),
    **dict.fromkeys(("tensors", "obj", "elements", "A"), ("x",)),
    **dict.fromkeys(("other", "exponent", "vec2", "B"), ("y",)),
    **dict.fromkeys(("dim", "dimension"), ("axis", "axes")),
    **dict.fromkeys(("size", "sizes"), ("shape",)),
    "boundaries": ("sorted_sequence",),
    "dims": ("repeat_times", "axis"),
    "end": ("stop",),
    "end_dim": ("stop_axis",),
    "eps": ("epsilon",),
    "from": ("min", "start"),
    "lambd": ("threshold", "lam"),
    "m": ("num_columns",),
    "n": ("num_rows",),
    "ord": ("p",),
    "return_indices": ("return_mask",),
    "source": ("value",),
    "start_dim": ("start_axis",),
    "steps": ("num",),
    "target": ("label",),
    "test_elements": ("test_x",),
    "to": ("max",),
}
# PyTorch's functions of these names give other results, so its keywords would hide a mistake.
_UNLIKE_PYTORCH = frozenset(("max", "min", "nanmedian", "sort", "split", "unique"))
# The defaults that change when a call has one of PyTorch's keywords.
_PYTORCH_DEFAULTS = {"median": {"mode": "min"}}

# The modules whose functions compute on tensors.
_FAMILIES = tuple(
    f"oarlock.paddle.{name}"
    for name in ("tensor.", "compat", "nn.functional.", "vision.ops.", "fft", "geometric", "linalg", "signal")
)

_published: dict[Callable[..., Any], Callable[..., Any]] = {}


def publish(namespace: dict[str, Any]) -> None:
    """Call it last, with `globals()`."""
    for name, item in list(namespace.items()):
        if _is_api(name, item) and name in namespace.get("__all__", (name,)):
            namespace[name] = _public_form(item, namespace["__name__"], name)


def publish_methods() -> None:
    for name, item in list(vars(Tensor).items()):
        if _is_api(name, item):
            setattr(Tensor, name, _public_form(item, Tensor.__module__, f"Tensor.{name}"))


def _is_api(name: str, item: object) -> bool:
    return type(item) is FunctionType and name[0] != "_" and item.__module__.startswith(_FAMILIES)


def _public_form(function: Callable[..., Any], module: str, name: str) -> Callable[..., Any]:
    if function in _published:
        return _published[function]

    def call(*arguments: Any, **options: Any) -> Any:
        try:
            if not options:
                return function(*arguments)
            if options.keys() <= _parameters(function).keys():
                return function(*arguments, **options)
            return _call_with_aliases(function, arguments, options)
        except OarlockError:
            raise
        except Exception:
            _require_tensors(function, arguments, _translated(function, options))
            raise

    # By hand, since `functools.wraps` would slow the import. Pickle finds a function by the first two.
    call.__module__, call.__qualname__, call.__name__, call.__doc__ = module, name, function.__name__, function.__doc__
    call.__wrapped__ = function  # type: ignore[attr-defined]
    _published[function] = call
    return call


@functools.cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


def _call_with_aliases(function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    translated, parameters = _translated(function, options), _parameters(function)
    if translated.keys() != options.keys():
        translated = _PYTORCH_DEFAULTS.get(function.__name__, {}) | translated
    takes_out = "out" in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    out = None if takes_out else translated.pop("out", None)
    result = function(*arguments, **translated)
    if out is None or isinstance(result, Tensor):
        return into(out, result)
    if not isinstance(result, list | tuple) or not isinstance(out, list | tuple) or len(out) != len(result):
        raise ArgumentTypeError(f"{function.__name__}: 'out' must have a tensor for each tensor of the result")
    return tuple(map(into, out, result))


def _translated(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    parameters, translated = _parameters(function), {}
    for given, value in options.items():
        aliases = () if function.__name__ in _UNLIKE_PYTORCH else _ALIASES.get(given, ())
        name = next((name for name in (given, *aliases) if name in parameters), given)
        if name in translated:
            raise ArgumentTypeError(f"{function.__name__}: {name!r} is given twice, under two names")
        translated[name] = value
    return translated


def _require_tensors(function: Callable[..., Any], arguments: tuple[Any, ...], options: Mapping[str, Any]) -> None:
    """Asked only once a call has failed, so that right calls pay nothing."""
    parameters = _parameters(function)
    for name, value in (dict(zip(parameters, arguments, strict=False)) | dict(options)).items():
        wanted = parameters[name].annotation if name in parameters else None
        if wanted == Tensor | None and value is None:
            continue
        if wanted in (Tensor, Tensor | None) and not isinstance(value, Tensor):
            message = f"{function.__name__}: {name!r} must be a tensor, not {type(value).__name__}"
            raise ArgumentTypeError(message) from None
        if wanted == Sequence[Tensor] and not (
            isinstance(value, list | tuple) and all(isinstance(item, Tensor) for item in value)
        ):
            raise ArgumentTypeError(f"{function.__name__}: {name!r} must be a list of tensors") from None
