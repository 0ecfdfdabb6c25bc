"""Makes a missing `paddle.*` name say that Oarlock lacks it, as the kind of error that Python itself would raise."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from functools import partial
from types import ModuleType


def explain_absences() -> None:
    """Covers the modules imported so far. Their submodules are from then on imported on first use."""
    if _LAST_FINDER not in sys.meta_path:
        sys.meta_path.append(_LAST_FINDER)
    for name, module in sys.modules.copy().items():
        if f"{name}.".startswith("oarlock.paddle.") and not name.startswith("oarlock.paddle.core"):
            vars(module).setdefault("__getattr__", partial(_submodule, name))
            # Python asks the finders about `from module import name` only if the module has a path.
            vars(module).setdefault("__path__", [])


def offer_on_first_use(package: str, **submodules: Sequence[str]) -> None:
    """The package offers these names of its submodules. Where none are listed, it offers all that one exports."""
    namespace = vars(sys.modules[package])

    def find(name: str) -> object:
        if name.isidentifier() and not name.startswith("_") and not importlib.util.find_spec(f"{package}.{name}"):
            for submodule, names in submodules.items():
                if name in (names or _submodule(package, submodule).__all__):
                    return namespace.setdefault(name, getattr(_submodule(package, submodule), name))
        return _submodule(package, name)

    namespace["__getattr__"] = find
    namespace["__dir__"] = lambda: list({*namespace}.union(*submodules.values()))


def _submodule(package: str, name: str) -> ModuleType:
    full_name = f"{package}.{name}"
    if name.startswith("__") or not name.isidentifier() or importlib.util.find_spec(full_name) is None:
        raise AttributeError(_absence(full_name.removeprefix("oarlock.")))
    module = importlib.import_module(full_name)
    explain_absences()
    return module


def _absence(name: str) -> str:
    from oarlock.paddle.core.left_out import reason_for  # Most programs miss no name.

    reason = reason_for(name)
    return f"Oarlock lacks {name}: {reason}" if reason else f"Oarlock lacks {name}"


class _LastFinder:
    """Is asked only for modules that no other finder has."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        public_name = name.removeprefix("oarlock.")
        is_ours = public_name.startswith("paddle.") and (
            name != public_name or sys.modules.get("paddle") is sys.modules["oarlock.paddle"]
        )
        # `importlib.util.find_spec` comes here too, and must get None.
        if is_ours and sys._getframe(2).f_code.co_name == "_find_and_load_unlocked":
            # `from package import name` would swallow this error if it bore the very name that was asked for.
            raise ModuleNotFoundError(_absence(public_name), name=public_name)


_LAST_FINDER = _LastFinder()
