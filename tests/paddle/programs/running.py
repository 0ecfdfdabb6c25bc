"""Runs whole programs on real Paddle. A program is a function of `paddle`, and gives plain data."""

import functools
import hashlib
import importlib
import pickle
import sys
from pathlib import Path

from modelzoo.cache import REPOSITORY, cached_folder
from modelzoo.processes import run_python


def in_real_paddle(function, folder):
    """The result of `function(paddle, folder)`."""
    script = f"import sys; sys.path.insert(0, {str(REPOSITORY)!r}); import {__name__} as m; m._answer(*sys.argv[1:])"
    run_python("-c", script, function.__module__, function.__name__, folder)
    return pickle.loads(Path(folder, "answer").read_bytes())


@functools.cache
def kept_from_real_paddle(function):
    """The folder that it worked in, and its result. It runs once for each version of its module."""
    version = hashlib.sha256(Path(sys.modules[function.__module__].__file__).read_bytes()).hexdigest()[:12]
    folder = cached_folder(f"{function.__name__}-{version}", functools.partial(in_real_paddle, function))
    return folder, pickle.loads((folder / "answer").read_bytes())


def _answer(module, name, folder):
    function = getattr(importlib.import_module(module), name)
    Path(folder, "answer").write_bytes(pickle.dumps(function(importlib.import_module("paddle"), Path(folder))))
