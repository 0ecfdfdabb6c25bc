"""Guards, sizes, offsets and the workers' loop are generated code: a C program runs a model without Python."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from modelzoo import MODELS, paddle_outputs
from oarlock.backends.cpu import abi
from oarlock.backends.generated.status import STATUS_WORDS
from oarlock.engine.compiler import compile_program
from oarlock.engine.options import check_options
from oarlock.engine.source import ModelSource


@pytest.mark.skipif(shutil.which("cc") is None, reason="there is no C compiler named cc")
def test_the_classifier_runs_from_c(tmp_path):
    model = MODELS["cls"]
    plan = compile_program(ModelSource(model.folder()).read(), check_options())
    (stage,) = plan.stages
    segment = stage.executable
    assert [symbol.name for symbol in segment.symbols] == ["x.dim0", "x.dim2", "x.dim3"]
    program, weights, feed, result = (tmp_path / name for name in ("cls", "weights", "in", "out"))
    for number, code in enumerate(segment.objects):
        (tmp_path / f"{number}.o").write_bytes(code)
    segment.weights.tofile(weights)
    definitions = [
        f"-DPOOL_BYTES={abi.POOL_BYTES}",
        f"-DSTATUS_WORDS={STATUS_WORDS}",
        f"-DSYSTEM_FUNCTIONS={','.join(abi.SYSTEM_FUNCTIONS)}",
    ]
    source = Path(__file__).with_name("run_classifier.c")
    subprocess.run(
        ["cc", *definitions, source, *tmp_path.glob("*.o"), "-pthread", "-o", program], check=True, timeout=60
    )

    def run(image):
        image.tofile(feed)
        command = [program, weights, feed, result, *(str(image.shape[axis]) for axis in (0, 2, 3))]
        return [int(word) for word in subprocess.check_output(command, timeout=60).split()]

    images = [model.sample(shape) for shape in [(6, 3, 48, 192), (1, 3, 37, 61)]]
    for image, (expected,) in zip(images, paddle_outputs(model.folder(), [{"x": x} for x in images]), strict=True):
        assert run(image) == [abi.OK, abi.ARENA_TOO_SMALL, abi.OK, *expected.shape]
        actual = np.fromfile(result, np.float32).reshape(expected.shape)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3 * expected.max())

    checked, cramped, ran, *_ = run(np.zeros((1, 3, 0, 192), np.float32))
    assert checked == cramped == ran > 0
