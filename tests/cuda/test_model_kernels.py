"""Every kernel of the six benchmark models is generated and assembled, which needs no GPU."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from modelzoo import MODELS
from modelzoo.light import BENCHMARK_MODELS
from oarlock.engine.compiler import compile_program
from oarlock.engine.options import available_cores, check_options
from oarlock.engine.source import ModelSource
from tests.cuda.assembling import assemble

# Sixteen registers of a thread.
MOST_SPILLED_BYTES = 64


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("name", BENCHMARK_MODELS)
def test_its_kernels_assemble_and_keep_to_their_registers(name, precision):
    plan = compile_program(ModelSource(MODELS[name].folder()).read(), check_options("cuda", precision))
    assert [(step.op, step.reason) for step in plan.steps if step.backend != "cuda"] == []
    choices = [choice for stage in plan.stages for choice in stage.executable.program.choices]
    codes = list({launch.code.ptx: launch.code for choice in choices for launch in choice}.values())
    assert codes
    with ThreadPoolExecutor(available_cores()) as pool:
        spills = pool.map(lambda code: assemble(code.ptx, "sm_90"), codes)
    assert [(code.name, size) for code, size in zip(codes, spills, strict=True) if size > MOST_SPILLED_BYTES] == []
