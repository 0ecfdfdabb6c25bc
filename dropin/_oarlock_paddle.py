"""Run at start-up by oarlock_paddle.pth. Without it, paddlepaddle's `paddle/` would silently hide our `paddle.py`."""

import os
import sys


class _ConflictFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "paddle":
            return None
        from importlib.machinery import PathFinder
        from importlib.util import spec_from_file_location

        found = PathFinder.find_spec(name)
        if found is None or found.submodule_search_locations is None:
            return found
        return spec_from_file_location(name, os.path.join(os.path.dirname(__file__), "paddle.py"))


sys.meta_path.insert(0, _ConflictFinder)
