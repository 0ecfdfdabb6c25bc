"""Every kernel of the six benchmark models is generated and assembled, which needs no GPU."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from modelzoo import MODELS
from modelzoo.light import BENCHMARK_MODELS
from oarlock.engine.compiler import compile_program
from oarlock.engine.options import available_cores, check_options
from oarlock.engine.source import ModelSource
from tests.cuda.assembling import _ptxas

# Sixteen registers of a thread.
MOST_SPILLED_BYTES = 64


def spilled_bytes(code, cubin):
    command = [_ptxas(), "-arch=sm_90", "--verbose", "-o", cubin, "-"]
    done = subprocess.run(command, input=code.ptx, capture_output=True, text=True)
    assert done.returncode == 0, f"{code.name}: {done.stderr}"
    return max(map(int, re.findall(r"(\d+) bytes spill stores", done.stdout + done.stderr)))


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("name", BENCHMARK_MODELS)
def test_its_kernels_assemble_and_keep_to_their_registers(name, precision, tmp_path):
    plan = compile_program(ModelSource(MODELS[name].folder()).read(), check_options("cuda", precision))
    assert [(step.op, step.reason) for step in plan.steps if step.backend != "cuda"] == []
    choices = [choice for stage in plan.stages for choice in stage.executable.program.choices]
    codes = list({launch.code.ptx: launch.code for choice in choices for launch in choice}.values())
    assert codes
    with ThreadPoolExecutor(available_cores()) as pool:
        spills = pool.map(spilled_bytes, codes, [tmp_path / f"{number}.cubin" for number in range(len(codes))])
    assert [(code.name, size) for code, size in zip(codes, spills, strict=True) if size > MOST_SPILLED_BYTES] == []
