"""Has NVIDIA's assembler check PTX, which needs no GPU."""

import re
import subprocess
import tempfile
from functools import cache
from importlib import metadata

ARCHITECTURES = ("sm_80", "sm_90")


@cache
def _ptxas():
    return next(file.locate() for file in metadata.files("nvidia-cuda-nvcc") if file.name == "ptxas")


@cache
def assemble(ptx, architecture):
    """It gives the bytes that a thread spills."""
    with tempfile.TemporaryDirectory() as folder:
        command = [_ptxas(), f"-arch={architecture}", "--verbose", "-o", f"{folder}/kernel.cubin", "-"]
        done = subprocess.run(command, input=ptx, capture_output=True, text=True)
    assert done.returncode == 0, f"{done.stderr}\n{ptx}"
    return max(map(int, re.findall(r"(\d+) bytes spill stores", done.stdout + done.stderr)))
