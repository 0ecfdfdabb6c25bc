"""The names by which options refer to Paddle's operators."""

import logging

from oarlock.formats.legacy_table import TRANSLATIONS
from oarlock.operators import OPERATORS

_CONTROL = ("if", "while", "conditional_block")
_log = logging.getLogger("oarlock")


def spellings(name: str, option: str) -> set[str]:
    """Every name that a model's file may have for the operator: PIR, in place, or legacy."""
    bare = name.removeprefix("pd_op.").removesuffix("_")
    found = {bare, TRANSLATIONS[bare].operator if bare in TRANSLATIONS and bare not in OPERATORS else bare}
    found |= {legacy for legacy, translation in TRANSLATIONS.items() if translation.operator in found}
    if found.isdisjoint([*OPERATORS, *TRANSLATIONS, *_CONTROL]) and f"{bare}_" not in OPERATORS:
        # Lists written for Paddle name operators that only its own passes make, so this is no error.
        _log.warning("%s names %r, which is no operator that Oarlock runs", option, name)
    return found | {f"{spelling}_" for spelling in found}
