"""Every operator, in both formats and on both back ends, gives what Paddle Inference gives."""

import json
import pickle

import numpy as np
import pytest

import oarlock
from oarlock.formats.legacy.table import TRANSLATIONS
from oarlock.formats.schema import ProgramDesc
from oarlock.operators import OPERATORS
from oarlock.operators.optimizer_steps import CHANGED_OPERANDS
from tests.operators.cases import CASES
from tests.paddle.sample import every_sample
from tests.paddle.test_samples_static import build

# Paddle 3.3.1 cannot run these on a CPU, so tests/testing, test_old_operators.py and test_detector.py hold their cases.
GONE_FROM_PADDLE = {
    *("squeeze", "unsqueeze", "flatten", "expand_as", "one_hot", "pad2d", "fill_zeros_like", "soft_relu"),
    *("linear_interp", "bicubic_interp", "trilinear_interp", "sync_batch_norm", "multiclass_nms2"),
    *("quantize", "dequantize", "gru", "density_prior_box"),
}
# These need a LoD or oneDNN there, or draw random numbers. tests/operators/legacy and test_draws.py hold their cases.
GONE_FROM_PADDLE |= {"fusion_gru", "fusion_lstm", "lstm", "multi_gru", "sequence_conv", "sequence_pool"}
GONE_FROM_PADDLE |= {"fused_conv2d", "conv2d_transpose_bias"}
GONE_FROM_PADDLE |= {"binomial", "exponential", "gumbel_softmax", "uniform_random_inplace"}
# It writes these only in the legacy format.
LEGACY_ONLY = {"increment", "lrn", "matmul_with_flatten", "soft_relu"}
LEGACY_ONLY |= {name for name in OPERATORS if name.startswith("legacy_")}
# It runs this only in the legacy format.
LEGACY_ONLY |= {"fake_channel_wise_quantize_abs_max"}
# Random numbers, control flow and the cutting of gradients have no single answer, and tests of their own.
TESTED_APART = set("bernoulli gaussian multinomial randint randperm uniform if while share_data".split())  # noqa: SIM905
TESTED_APART |= {"assert", "binomial", "dirichlet", "gumbel_softmax", "poisson", "standard_gamma", "uniform_inplace"}
# No model file may hold these.
TESTED_APART |= CHANGED_OPERANDS.keys()
# Paddle writes these only for a Python list in a loop.
TESTED_APART |= {"array_pop", "slice_array", "slice_array_dense"}


def differences(actual, expected):
    for position, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            yield f"output {position} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
            continue
        close = np.isclose(ours, theirs, 1e-4, 2e-5, equal_nan=True) if ours.dtype.kind == "f" else ours == theirs
        if not close.all():
            yield f"output {position} of shape {ours.shape} has {ours[~close][:3]} for {theirs[~close][:3]}"


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize(("name", "format"), [(name, format) for name in CASES for format in CASES[name].formats])
def test_matches_paddle(exported, name, format, backend):
    folder = exported(format) / name
    answers = pickle.loads((folder / "answers").read_bytes())
    assert isinstance(answers, list), f"Paddle failed:\n{answers}"
    engine = oarlock.load(folder, backend=backend)
    found = [
        difference
        for feeds, expected in zip(CASES[name].feeds_list(), answers, strict=True)
        for difference in differences(engine.run(feeds).values(), expected)
    ]
    assert not found, "\n".join(found)


def every_op(holder):
    for op in (op for region in holder.get("regions", ()) for block in region["blocks"] for op in block["ops"]):
        yield op
        yield from every_op(op)


def test_every_pir_operator_has_a_case_or_a_sample(exported):
    programs = [json.loads(file.read_bytes())["program"] for file in exported("pir").glob("*/inference.json")]
    ops = [op for program in programs for op in every_op(program)]
    in_cases = {op["#"].removeprefix("1.").removesuffix("_") for op in ops}
    recorded = [build(sample, open_batch=False)[0] for _, sample in every_sample() if sample.static]
    in_samples = {node.op.name for program in recorded for node in program._recorder.graph.nodes}
    assert OPERATORS.keys() - in_cases - in_samples - TESTED_APART - {"sync_batch_norm"} == LEGACY_ONLY


def test_every_legacy_operator_has_a_case(exported):
    programs = [ProgramDesc.FromString(file.read_bytes()) for file in exported("legacy").glob("*/inference.pdmodel")]
    assert TRANSLATIONS.keys() - {op.type for program in programs for op in program.blocks[0].ops} == GONE_FROM_PADDLE
