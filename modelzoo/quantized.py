"""The zoo's models in int8, as `oarlock quantize` makes them."""

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modelzoo.cache import REPOSITORY, cached_folder
from modelzoo.catalog import Model
from modelzoo.processes import run_python

# Measurements take the seeds below this.
FIRST_CALIBRATION_SEED = 1000
SAMPLE_COUNT = 32
SOURCE = REPOSITORY / "src" / "oarlock"


@dataclass(frozen=True)
class Quantized:
    model: Model
    options: Sequence[str] = ()
    """Further arguments of the command."""

    def folder(self) -> Path:
        def quantize(folder: Path) -> None:
            with tempfile.TemporaryDirectory() as samples:
                for seed in range(FIRST_CALIBRATION_SEED, FIRST_CALIBRATION_SEED + SAMPLE_COUNT):
                    np.save(Path(samples) / f"{seed}.npy", self.model.sample(self.model.bench_shape, seed))
                source = self.model.folder()
                run_python("-m", "oarlock", "quantize", source, "--samples", samples, "-o", folder, *self.options)

        return cached_folder(self._key("engine/quantization"), quantize)

    def onnx(self) -> Path:
        """The same graph, with pairs of QuantizeLinear and DequantizeLinear."""

        def export(folder: Path) -> None:
            run_python("-m", "oarlock", "export", self.folder(), "-o", folder / "model.onnx")

        return cached_folder(self._key("engine/quantization", "formats/onnx") + "-onnx", export) / "model.onnx"

    def _key(self, *packages: str) -> str:
        # Editing the code must not leave its earlier results in use.
        files = sorted(file for package in packages for file in (SOURCE / package).glob("*.py"))
        content = b"".join(map(Path.read_bytes, files)) + " ".join(self.options).encode()
        return f"{self.model.name}-int8-{hashlib.sha256(content).hexdigest()[:8]}"
