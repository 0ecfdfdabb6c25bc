"""Models from the `hubconf.py` of a local folder. That file is a program, and each function here runs it."""

import builtins
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlparse

from oarlock.errors import ModelError, StateError, UnsupportedError
from oarlock.paddle.core.places import as_place
from oarlock.paddle.framework import checkpoints
from oarlock.paddle.nn.functional.arguments import refuse, require_choice
from oarlock.paddle.utils import try_import

__all__ = ["help", "list", "load", "load_state_dict_from_url"]

Folder = str | os.PathLike[str]


def list(repo_dir: Folder, source: str = "github", force_reload: bool = False) -> builtins.list[str]:
    members = vars(_hubconf(repo_dir, source))
    return sorted(name for name, member in members.items() if callable(member) and not name.startswith("_"))


def help(repo_dir: Folder, model: str, source: str = "github", force_reload: bool = False) -> str | None:
    return _entry(_hubconf(repo_dir, source), model).__doc__


def load(repo_dir: Folder, model: str, source: str = "github", force_reload: bool = False, **kwargs: Any) -> Any:
    hubconf = _hubconf(repo_dir, source)
    for package in getattr(hubconf, "dependencies", None) or ():
        try_import(package)
    return _entry(hubconf, model)(**kwargs)


def load_state_dict_from_url(
    url: str,
    model_dir: Folder | None = None,
    check_hash: bool = False,
    file_name: str | None = None,
    map_location: str | None = None,
) -> Any:
    """Reads the file from where Paddle would have put it."""
    refuse("load_state_dict_from_url", check_hash=check_hash)
    if not (return_numpy := map_location in ("numpy", "np")):
        as_place(map_location)
    home = os.environ.get("PADDLE_HOME") or Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "paddle")
    folder = Path(home, "hub", "checkpoints").expanduser() if model_dir is None else Path(model_dir)
    if not (path := folder / (file_name or Path(urlparse(url).path).name)).is_file():
        raise UnsupportedError(f"Oarlock downloads nothing; save {url} as {path}")
    return checkpoints.load(path, return_numpy=return_numpy)


def _hubconf(folder: Folder, source: str) -> ModuleType:
    """It is read anew each time, so `force_reload` has nothing to add."""
    require_choice(source, ("github", "gitee", "local"), "source")
    if source != "local":
        raise UnsupportedError(f"Oarlock downloads nothing; clone {folder}, and pass its folder with source='local'")
    if not (path := Path(folder, "hubconf.py")).is_file():
        raise ModelError(f"there is no file {path}")
    spec = importlib.util.spec_from_file_location("hubconf", path)
    assert spec and spec.loader
    module = sys.modules["hubconf"] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, os.fspath(folder))
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(os.fspath(folder))
        del sys.modules["hubconf"]
    return module


def _entry(hubconf: ModuleType, name: str) -> Callable[..., Any]:
    entry: Callable[..., Any] | None = getattr(hubconf, name, None)
    if not callable(entry):
        raise StateError(f"{hubconf.__file__} has no function {name!r}")
    return entry
