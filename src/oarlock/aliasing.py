"""Makes `import paddle` give `oarlock.paddle`."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from oarlock.errors import StateError


def install_as_paddle() -> None:
    """From here on, `paddle` and its submodules are Oarlock's own modules. Calling it again does nothing."""
    ours = importlib.import_module("oarlock.paddle")
    if sys.modules.get("paddle", ours) is not ours:
        raise StateError("real Paddle is already imported; call install_as_paddle() before anything imports it")
    if _ALIASES not in sys.meta_path:
        sys.meta_path.insert(0, _ALIASES)
    sys.modules["paddle"] = ours


class _Aliases:
    """Finds and loads `paddle.x` as the very module `oarlock.paddle.x`, so that no class exists twice."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "paddle" or importlib.util.find_spec(f"oarlock.{name}") is None:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"oarlock.{module.__name__}")


_ALIASES = _Aliases()
