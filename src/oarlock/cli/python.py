"""`oarlock python`."""

import os
import runpy
import sys
from pathlib import Path

import typer

from oarlock.aliasing import install_as_paddle
from oarlock.errors import OarlockError

# Everything after the command's name belongs to the script.
SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True, "allow_interspersed_args": False}


def python(context: typer.Context) -> None:
    """Run a script, or -m MODULE, with Oarlock in the place of Paddle."""
    first, *rest = context.args or [""]
    if not (rest if first == "-m" else os.path.exists(first)):
        problem = f"there is no script {first!r}" if first not in ("", "-m") else "nothing to run"
        raise OarlockError(f"{problem}; use oarlock python SCRIPT [ARGUMENTS], or -m MODULE")
    # A fresh interpreter, so that the script's errors and signals are not the command line's to handle.
    os.execv(sys.executable, [sys.executable, "-c", f"from {__name__} import start; start()", *context.args])


def start() -> None:
    install_as_paddle()
    as_module = sys.argv[1] == "-m"
    del sys.argv[: 1 + as_module]
    sys.path[0] = os.getcwd() if as_module else str(Path(sys.argv[0]).resolve().parent)
    if as_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
