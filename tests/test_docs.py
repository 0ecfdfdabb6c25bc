import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page, expected",
    [
        ("README.md", "softmax"),
        ("docs/framework.md", "array([["),
        ("docs/test-kits.md", "-1, 3, 4"),
        ("docs/engine-files.md", "conv2d"),
        ("docs/production.md", "<Engine"),
    ],
)
def test_the_examples_on_a_page_run(page, expected, tmp_path):
    code = "\n".join(re.findall(r"^```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = f"{code}\nimport unittest\nassert unittest.main(exit=False).result.wasSuccessful()"
    assert expected in subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
