"""A trained ResNet from timm's collection on the Hugging Face hub, exported by real Paddle."""

from dataclasses import dataclass
from pathlib import Path

from modelzoo.cache import cached_folder
from modelzoo.exported import Exported
from modelzoo.processes import PADDLE_SCRIPTS, run_python


@dataclass(frozen=True)
class Timm(Exported):
    weights: str
    """The recipe that follows the architecture in the repository's name."""

    def folder(self) -> Path:
        def export(folder: Path) -> None:
            from huggingface_hub import hf_hub_download

            checkpoint = hf_hub_download(f"timm/{self.architecture}.{self.weights}", "model.safetensors")
            run_python(PADDLE_SCRIPTS / "export_timm.py", self.architecture, checkpoint, folder)

        return cached_folder(self._key(), export)

    def _key(self) -> str:
        return f"timm-{self.architecture}.{self.weights}"
