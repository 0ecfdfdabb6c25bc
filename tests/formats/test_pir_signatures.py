from oarlock.formats.pir.signatures import SIGNATURES, Signature
from oarlock.operators import OPERATORS, legacy
from oarlock.operators.optimizer_steps import CHANGED_OPERANDS
from tests.formats.paddle_headers import signatures

WRITTEN_BY_HAND = {"assert", "if", "while"}
# PIR has the first two and the optimizers' steps in place only, and the others not at all.
NEVER_WRITTEN = {
    "array_write",
    "sync_batch_norm",
    "legacy_multiclass_nms",
    "legacy_density_prior_box",
    *CHANGED_OPERANDS,
} | {name for name, found in OPERATORS.items() if found.function.__module__.startswith(legacy.__name__)}


def test_the_table_has_every_operator_as_paddle_declares_it():
    """A failure shows the entries to put in the table."""
    declared = signatures()
    names = sorted(OPERATORS.keys() - WRITTEN_BY_HAND - NEVER_WRITTEN)
    assert [name for name in names if name not in declared] == []
    wrong = [name for name in names if SIGNATURES.get(name) != Signature.parse(declared[name])]
    assert [f"{name} = {declared[name]}" for name in wrong] == []


def test_every_operator_takes_the_operands_and_attributes_that_pir_needs():
    for name in sorted(OPERATORS.keys() & SIGNATURES.keys()):
        operator, signature = OPERATORS[name], SIGNATURES[name]
        assert len(operator.operands) >= len(signature.operands), name
        assert signature.attributes.keys() - {"place"} <= operator.signature.parameters.keys(), name
