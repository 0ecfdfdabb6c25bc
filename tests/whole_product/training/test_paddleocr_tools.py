"""PaddleOCR's own train.py, eval.py and export_model.py. PADDLEOCR_SOURCE names a checkout of its repository."""

import os
from pathlib import Path

import numpy as np
import pytest

import oarlock
from tests.paddle.real_runs import run_in_paddle
from tests.whole_product.training.paddleocr_tools import Tools, small_configuration

CHECKOUT = Path(os.environ.get("PADDLEOCR_SOURCE", "")).resolve()
# With the shape of an input. Before PaddleOCR 3.0, the names lack "mobile".
CONFIGURATIONS = {
    "rec_icdar15_train": (2, 3, 32, 100),
    "en_PP-OCRv3*_rec": (2, 3, 48, 160),
    "en_PP-OCRv4*_rec": (2, 3, 48, 160),
    "PP-OCRv5_mobile_rec": (2, 3, 48, 160),
    "det_mv3_db": (1, 3, 64, 96),
    "PP-OCRv5_mobile_det": (1, 3, 64, 96),
}

pytestmark = pytest.mark.skipif(not os.environ.get("PADDLEOCR_SOURCE"), reason="PADDLEOCR_SOURCE is not set")


def both_sides(name, folder, augment=False):
    source = next((CHECKOUT / "configs").rglob(f"{name}.yml"), None) or pytest.skip(f"this version has no {name}")
    configuration = small_configuration(source, folder, augment)
    return (Tools(CHECKOUT, configuration, side, is_repeatable=not augment) for side in ("oarlock", "paddle"))


@pytest.mark.parametrize("name", ["rec_icdar15_train", "det_mv3_db"])
def test_training_from_scratch_lowers_the_loss(name, tmp_path):
    ours, _ = both_sides(name, tmp_path, augment=True)
    losses = ours.train(epoch_num=4)
    assert np.mean(losses[-2:]) < np.mean(losses[:2])


@pytest.mark.parametrize(("name", "shape"), [("en_PP-OCRv4*_rec", [3, 48, -1]), ("det_mv3_db", [3, 96, 96])])
def test_to_static_gives_the_same_losses(name, shape, tmp_path):
    ours, _ = both_sides(name, tmp_path)
    ours.train(epoch_num=1)
    resume = {"checkpoints": ours.output / "iter_epoch_1", "epoch_num": 2}
    losses = ours.train(**resume, to_static=True, d2s_train_image_shape=shape)
    assert len(losses) > 1
    assert losses == pytest.approx(ours.train(**resume), rel=1e-3)


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_each_side_resumes_evaluates_and_exports_the_other_s_checkpoint(name, tmp_path):
    ours, theirs = both_sides(name, tmp_path)
    theirs.train(epoch_num=1)
    for epoch, writer in ((1, theirs), (2, ours)):
        resume = {"checkpoints": writer.output / f"iter_epoch_{epoch}", "epoch_num": epoch + 1}
        losses = ours.train(**resume)
        assert len(losses) > 1
        assert losses == pytest.approx(theirs.train(**resume), rel=1e-3)

    checkpoint = ours.output / "latest"
    metrics = ours.evaluate(checkpoint)
    assert metrics
    assert metrics == pytest.approx(theirs.evaluate(checkpoint))

    pictures = np.random.default_rng(0).standard_normal(CONFIGURATIONS[name], np.float32)
    our_model, their_model = (side.export(checkpoint) for side in (ours, theirs))
    jobs = (our_model, pictures), (their_model, pictures), (their_model, np.nextafter(pictures, np.float32(np.inf)))
    (from_ours,), (expected,), (nudged,) = run_in_paddle([(model, [x], "inference") for model, x in jobs])
    # After so few steps the running statistics are far off, and a network can magnify the last bit of its input.
    slack = 1e-6 + 5 * np.abs(nudged - expected).max()
    assert slack < 0.1
    for outputs in (from_ours, *oarlock.load(our_model).run({"x": pictures}).values()):
        np.testing.assert_allclose(outputs, expected, rtol=1e-3, atol=slack)
