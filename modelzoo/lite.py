"""Paddle-Lite's `.nb` files, made by its own `opt`, in an environment with the last Python that it runs on."""

import hashlib
from pathlib import Path

from modelzoo.cache import cached_folder
from modelzoo.conda import install_python
from modelzoo.exported import EXPORT_SCRIPT
from modelzoo.processes import PADDLE_SCRIPTS, run_python

# Paddle 2.6 writes the format that `opt` reads. It imports setuptools without declaring it.
REQUIREMENTS = ("paddlelite==2.13rc0", "paddlepaddle==2.6.2", "numpy<2", "setuptools")
CONVERT_SCRIPT = PADDLE_SCRIPTS / "convert_to_lite.py"
COMPLETE_SCRIPT = PADDLE_SCRIPTS / "complete_for_opt.py"


def lite_python() -> Path:
    def install(folder: Path) -> None:
        install_python("3.10", folder)
        run_python("-m", "pip", "install", *REQUIREMENTS, python=folder / "bin" / "python")

    # The cache renames the environment. That breaks its commands in bin/, but not its interpreter.
    return cached_folder(f"paddlelite-{digest(*map(str.encode, REQUIREMENTS))}", install) / "bin" / "python"


def nb_file(model_folder: Path, target: str, switch: str = "") -> Path:
    """`switch` is "fp16", "sparse", or a type for `--quant_model` such as "QUANT_INT8"."""
    graph = model_folder / "inference.pdmodel"

    def convert(folder: Path) -> None:
        run_python(CONVERT_SCRIPT, graph, folder / "model", target, switch, python=lite_python())

    sources = (graph, graph.with_suffix(".pdiparams"), CONVERT_SCRIPT)
    name = "-".join(filter(None, ("nb", model_folder.name, target, switch, digest(*map(Path.read_bytes, sources)))))
    return cached_folder(name, convert) / "model.nb"


def legacy_export(architecture: str) -> Path:
    """The folder of a model with seeded weights, as Paddle 2.6 exports it."""

    def export(folder: Path) -> None:
        run_python(EXPORT_SCRIPT, architecture, folder, python=lite_python())
        run_python(COMPLETE_SCRIPT, folder / "inference.pdmodel", python=lite_python())

    key = digest(EXPORT_SCRIPT.read_bytes(), COMPLETE_SCRIPT.read_bytes())
    return cached_folder(f"{architecture}-legacy-{key}", export)


def digest(*contents: bytes) -> str:
    """Part of a name in the cache, so that editing a script does not leave its earlier results in use."""
    return hashlib.sha256(b"".join(contents)).hexdigest()[:8]
