"""Gives examples/finetune what it needs, and runs it: python -m modelzoo.finetuning [ITS OPTIONS]."""

import subprocess
import sys
import tempfile
from pathlib import Path

from modelzoo.cache import REPOSITORY
from modelzoo.eager_checkpoints import v6_for_paddle_dynamic
from modelzoo.ocr_clients import PADDLEOCR_3
from modelzoo.packages import package_files


def handwriting_font() -> Path:
    """Zeyada, by Kimberly Geswein, under the SIL Open Font License 1.1."""
    return package_files("fontpkg_zeyada", "1.2") / "files" / "Zeyada.ttf"


def main() -> int:
    python = PADDLEOCR_3.without_paddle()
    with tempfile.TemporaryDirectory() as scratch:
        models = v6_for_paddle_dynamic(Path(scratch))
        command = [python.path, REPOSITORY / "examples" / "finetune" / "finetune.py"]
        command += [models.options["text_recognition_model_dir"], "--font", handwriting_font(), *sys.argv[1:]]
        return subprocess.call(command, env=python.variables() | models.variables)


if __name__ == "__main__":
    sys.exit(main())
