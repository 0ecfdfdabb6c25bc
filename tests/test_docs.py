"""The manual's links, anchors and source paths lead somewhere, and its programs run."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.nb_files import affine_nb
from tests.support.systems import needs_posix

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
# These are a user's files, or are made by a command.
NOT_IN_THE_REPOSITORY = {"paddle.py", "script.py", ".cache/"}

# For each page with programs: what it leaves to its reader, and something that they print, if they print.
PROGRAMS = {
    "README.md": ("", "softmax"),
    "docs/architecture.md": (
        "from oarlock import primitives as p\nfrom oarlock.ir import Value\n"
        "from oarlock.operators.operator import OPERATORS, operator\ndel OPERATORS['softsign']",
        "",
    ),
    "docs/engine-files.md": ("", "conv2d"),
    "docs/framework.md": ("", "array([["),
    "docs/inference.md": ("", "[["),
    "docs/lite.md": ("import numpy, oarlock\nimages = numpy.ones((1, 2), 'float32')", ""),
    "docs/onnx.md": ("", "tensor(float)"),
    "docs/production.md": ("", "<Engine"),
    "docs/profiles.md": (
        "import numpy, oarlock\nfrom oarlock import paddle\n"
        "path, images = 'model', [numpy.ones((1, 3, 32, 32), 'float32')]\n"
        "paddle.jit.save(paddle.nn.ReLU(), path, [paddle.static.InputSpec([None, 3, None, None], name='x')])",
        "",
    ),
    "docs/running-models.md": ("import oarlock\npath = 'examples/digits/model'", ""),
    "docs/subpackages.md": ("", "Eval samples: 64"),
    "docs/test-kits.md": ("", "-1, 3, 4"),
}
# tests/backends/tensorrt runs them, since they need its library.
TENSORRT_PAGE = "docs/tensorrt.md"


def blocks(page, language):
    found = FENCE.findall((ROOT / page).read_text("utf-8"))
    return [textwrap.dedent(code) for kind, code in found if kind == language]


def prose(path):
    return FENCE.sub("", path.read_text("utf-8"))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    def leads_somewhere(link):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(ROOT / page))
    assert [link for link in links if not leads_somewhere(link)] == []


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in prose(ROOT / "README.md")] == []


def test_the_source_paths_that_are_named_exist():
    """A path may leave out the folders above it."""
    tops = ("benchmarks", "dropin", "examples", "modelzoo", "scripts", "src", "tests")
    files = [f"/{file.relative_to(ROOT).as_posix()}" for top in tops for file in (ROOT / top).rglob("*.py")]
    named = {(page, path) for page in PAGES for path in re.findall(r"`([\w./]+(?:\.py|/))`", prose(ROOT / page))}
    missing = {(page, path) for page, path in named if not any(f"/{path}" in file for file in files)}
    assert len(named) > 50
    assert {(page, path) for page, path in missing if path not in NOT_IN_THE_REPOSITORY} == set()


def test_the_make_targets_that_are_named_exist():
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE))
    named = {
        name for page in PAGES for name in re.findall(r"(?:`|^)make ([\w-]+)", (ROOT / page).read_text("utf-8"), re.M)
    }
    assert "test" in named and named <= targets


def test_every_page_with_a_program_is_run():
    assert {page for page in PAGES if blocks(page, "python")} == {*PROGRAMS, TENSORRT_PAGE}


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("page", PROGRAMS)
def test_the_programs_on_a_page_run(page, folder):
    given, expected = PROGRAMS[page]
    for name in ("ch_PP-OCRv4_det.nb", "model.nb"):
        (folder / name).write_bytes(affine_nb([[1, 2], [3, 4]], [5, 6]))
    ending = "import unittest\nassert unittest.main(exit=False).result.wasSuccessful()"
    (folder / "page.py").write_text("\n".join([given, *blocks(page, "python"), ending]), "utf-8")
    assert expected in subprocess.check_output([sys.executable, "page.py"], text=True, cwd=folder)


@needs_posix
@pytest.mark.parametrize("page", ["README.md", "docs/c-library.md", "docs/engine-files.md"])
def test_the_commands_on_the_example_model_run(page, folder):
    (script,) = (block for block in blocks(page, "sh") if "examples/digits/model" in block)
    if " cc " in script and not (sys.platform == "linux" and shutil.which("cc")):
        pytest.skip("it needs Linux and a C compiler")
    command = 'oarlock() { "$PYTHON" -m oarlock "$@"; }\nset -e\n' + script.replace(" && ", "\n")
    subprocess.run(["sh", "-c", command], check=True, cwd=folder, env=os.environ | {"PYTHON": sys.executable})
