import re
import subprocess
import sys

import pytest

from modelzoo.cache import REPOSITORY


def lines_read(folder, *options):
    """How many of the unseen lines paddleocr read exactly, before and after."""
    command = [sys.executable, "-m", "modelzoo.finetuning", "--output", folder, *options]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stderr[-4000:]
    return [int(re.search(rf"^{title}: (\d+) of", done.stdout, re.MULTILINE)[1]) for title in ("before", "after")]


def test_one_step_changes_the_model_that_paddleocr_reads_with(tmp_path):
    assert min(lines_read(tmp_path, "--steps", "1", "--batch-size", "2", "--test-lines", "8")) > 0
    before, after = ((tmp_path / name / "inference.pdiparams").read_bytes() for name in ("before", "after"))
    assert before != after


@pytest.mark.long
def test_the_whole_example_halves_the_errors(tmp_path):
    before, after = lines_read(tmp_path)
    assert 200 - after < (200 - before) / 2
