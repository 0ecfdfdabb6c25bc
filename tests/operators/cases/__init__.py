"""Importing a family enters its cases. `OARLOCK_CASES="images shapes"` keeps to some families."""

import importlib
import os
import pkgutil

from tests.operators.case import CASES

for _family in os.environ.get("OARLOCK_CASES", "").split() or [
    family.name for family in pkgutil.iter_modules(__path__)
]:
    importlib.import_module(f"{__name__}.{_family}")

__all__ = ["CASES"]
