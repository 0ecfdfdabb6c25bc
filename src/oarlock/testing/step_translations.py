"""The legacy names of the optimizers' steps. Only tests have them, since a model file that trains is refused."""

from oarlock.formats.legacy.translation import Translation
from oarlock.operators import OPERATORS
from oarlock.operators.optimizer_steps import CHANGED_OPERANDS

# These came after PIR, and have its names for their slots.
_LATER = ("asgd", "nadam", "radam", "rprop")
_FED_NUMBERS = " Beta1Tensor:beta1 Beta2Tensor:beta2 EpsilonTensor:epsilon"


def _step(operator: str) -> Translation:
    is_later = operator.removesuffix("_") in _LATER
    slots = {name: name if is_later else name.title().replace("_", "") for name in OPERATORS[operator].operands}
    renames = " ".join(f"{slot}:{name}" for name, slot in slots.items()) + _FED_NUMBERS
    results = (slots[name] + ("_out" if is_later else "Out") for name in CHANGED_OPERANDS[operator])
    return Translation(operator, renames, tuple(results))


STEP_TRANSLATIONS = {
    **{operator.removesuffix("_"): _step(operator) for operator in CHANGED_OPERANDS},
    "adam": _step("adamw_"),
}
