"""The OCR clients, each in an environment that has Oarlock and no paddlepaddle."""

import hashlib
import importlib.metadata
import importlib.util
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from modelzoo.cache import REPOSITORY, cached_folder
from modelzoo.processes import run_python

DROP_IN = REPOSITORY / "dropin"
# Without these, the clients would look for model hosts and for updates.
OFFLINE = {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True", "NO_ALBUMENTATIONS_UPDATE": "1"}


@dataclass(frozen=True)
class Interpreter:
    path: Path
    search_path: tuple[Path, ...] = ()

    def variables(self) -> dict[str, str]:
        variables = os.environ | OFFLINE | {"PYTHONPATH": os.pathsep.join(map(str, self.search_path))}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every start would recompile the imports.
        return variables


@dataclass(frozen=True)
class Client:
    name: str
    version: str
    has_drop_in: bool = False
    companions: tuple[str, ...] = ()

    def without_paddle(self) -> Interpreter:
        """Checkouts can share a zoo, so this one's source goes before the installed one."""
        return Interpreter(self._environment() / "bin" / "python", (REPOSITORY / "src", *self._guards()))

    def with_real_paddle(self, scratch: Path) -> Interpreter:
        """This interpreter, with its Paddle first and the client's packages next, so that only `paddle` differs."""
        link = scratch / "real-paddle" / "paddle"
        if not link.exists():
            link.parent.mkdir()
            link.symlink_to(Path(importlib.util.find_spec("paddle").origin).parent)
        (packages,) = self._environment().glob("lib/*/site-packages")
        return Interpreter(Path(sys.executable), (*self._guards(), link.parent, packages))

    def _guards(self) -> list[Path]:
        return [REPOSITORY / "modelzoo" / "offline"] if self.name == "paddleocr" else []

    def borrowing(self, scratch: Path, *packages: str) -> Interpreter:
        """Without paddlepaddle, and with some packages of this interpreter, which spares a second environment."""
        folder = scratch / "-".join(["borrowed", *packages])
        folder.mkdir(exist_ok=True)
        for link in (folder / name for name in packages if not (folder / name).exists()):
            link.symlink_to(Path(importlib.util.find_spec(link.name).origin).parent)
        own = self.without_paddle()
        return Interpreter(own.path, (*own.search_path, folder))

    def _environment(self) -> Path:
        drop_in = [DROP_IN] if self.has_drop_in else []

        def install(folder: Path) -> None:
            run_python("-m", "venv", folder)
            requirements = [f"{self.name}=={self.version}", *self.companions, "--editable", REPOSITORY, *drop_in]
            run_python("-m", "pip", "install", "--no-compile", *requirements, python=folder / "bin" / "python")

        needs = [line for line in importlib.metadata.requires("oarlock") if "extra ==" not in line]
        needs += self.companions
        copied = [file.read_text() for folder in drop_in for file in sorted(folder.glob("*.*")) if file.is_file()]
        digest = hashlib.sha256(repr([sys.version, needs, copied]).encode()).hexdigest()[:8]
        return cached_folder(f"{self.name}-{self.version}-environment-{digest}", install)


# The extras are for PP-StructureV3 and PaddleX's server. Its formulas need a method that tokenizers 1.0 dropped.
PADDLEOCR_3 = Client("paddleocr", "3.7.0", has_drop_in=True, companions=("paddlex[ocr,serving]==3.7.2", "tokenizers<1"))
PADDLEOCR_2 = Client("paddleocr", "2.10.0")
# It holds NumPy below 2, and the Paddle of its day held protobuf here on Windows.
OLD_PADDLEOCR = Client(
    "paddleocr", "2.9.1", has_drop_in=True, companions=("protobuf==3.20.2", "safetensors==0.7.0", "pyinstaller")
)
# For the training tools of PaddleOCR's repository, which import these beyond what the package needs.
PADDLEOCR_TOOLS = Client("paddleocr", "2.9.1", companions=("visualdl==2.5.3", "protobuf==3.20.2", "safetensors==0.7.0"))
RAPIDOCR = Client("rapidocr-paddle", "1.4.5")
RAPID_ON_ONNX = Client("rapidocr", "3.10.0", companions=("rapid-layout==1.2.1", "onnx"))
# What Ray contacts by itself differs by version: see examples/ray_ocr/local_ray.py before changing this one.
RAPIDOCR_ON_RAY = Client("rapidocr-paddle", "1.4.5", companions=("ray[data]==2.61.0",))
