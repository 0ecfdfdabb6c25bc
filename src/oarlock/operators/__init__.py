"""Paddle's operators, each a plain function over primitives. Paddle's quirks live here and nowhere below."""

import importlib
import pkgutil

from oarlock.operators.operator import OPERATORS, Operator

# Importing a family enters its operators in the table.
for _family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_family.name}")

__all__ = ["OPERATORS", "Operator"]
