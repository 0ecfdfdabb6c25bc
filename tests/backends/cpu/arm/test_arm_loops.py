"""The disassembly of ARM's inner loops. Emulation cannot show their speed, but a spill would spoil it."""

import re
import subprocess
from collections import Counter

import pytest

from modelzoo import MODELS
from oarlock import primitives as p
from oarlock.backends.c_library.files import library_files
from oarlock.backends.cpu.backend import CpuBackend
from oarlock.codegen.targets import forms_of
from oarlock.ir.types import INT8, UINT8
from tests.backends.c_library.libraries import export
from tests.backends.cpu import test_integer_kernels as integers
from tests.support.graphs import build, conv, tensor, weight

PLAIN, DOTPROD = forms_of("neon")
MULTIPLYING = ("fmla", "sdot", "smlal", "smlal2", "smull", "smull2", "mla")
WIDTHS = [3, 8, 12, 16, 20, 24, 28, 64, 100]


def inner_loops(file):
    """For each loop that only multiplies and holds no other: its kernel, and its instructions with their operands."""
    text = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", file], text=True)
    for kernel, body in re.findall(r"^\w+ <(\w*(?:conv|matmul|sums|depthwise)\w*)>:\n((?:.+\n)+)", text, re.MULTILINE):
        code = {
            int(at, 16): (name, rest) for at, name, rest in re.findall(r"^ *(\w+):\t(\S+)\t?(.*)", body, re.MULTILINE)
        }
        jumps = {
            at: re.search(r"(\w+) <", rest) for at, (name, rest) in code.items() if re.match(r"b$|b\.|[ct]bn?z", name)
        }
        loops = [(int(found[1], 16), at) for at, found in jumps.items() if int(found[1], 16) <= at]
        for start, end in loops:
            loop = [code[at] for at in range(start, end + 4, 4)]
            is_innermost = not any(start <= first and last < end for first, last in loops)
            # A loop that writes results is an epilogue, which may take its sums from the stack.
            writes = any(name.startswith("st") and "[sp" not in rest for name, rest in loop)
            if is_innermost and not writes and any(name in MULTIPLYING for name, _ in loop):
                yield kernel, loop


def check_loops(file, least_count):
    loops = list(inner_loops(file))
    assert len(loops) >= least_count
    assert [(kernel, name, rest) for kernel, loop in loops for name, rest in loop if "[sp" in rest] == []
    return loops


def object_of(folder, target, function, *types, precision="fp32"):
    files = library_files(CpuBackend(target, precision), build(function, *types), "model", {}, lambda activity: None)
    (folder / "model.o").write_bytes(files["model.o"])
    return folder / "model.o"


def assert_mostly_multiplications(loops, instruction, share):
    """In the longest loop of each product. The tiles for leftover rows are rare, and not unrolled."""
    for kernel, loop in dict(sorted(loops, key=lambda pair: len(pair[1]))).items():
        counts = Counter(name.rstrip("2") for name, rest in loop if rest.endswith("]"))
        assert re.search("depthwise|sums_[123]x", kernel) or counts[instruction] >= share * len(loop), (
            kernel,
            counts,
            len(loop),
        )


@pytest.mark.parametrize("name", ["det", "rec", "cls"])
def test_a_model(name, tmp_path):
    check_loops(export(MODELS[name].folder(), tmp_path, "--target", "aarch64-linux-gnu") / "model.o", 40)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_every_tile_of_floats(precision, tmp_path):
    def function(x):
        dense = [
            conv(x, weight(side, side, 64, width), strides=(side, side), padding=(side // 2,) * 2)
            for side in (1, 3)
            for width in WIDTHS
        ]
        return [*dense, *(conv(x, weight(side, side, 1, 64), 64, padding=(1, 1)) for side in (3, 5, 7))]

    loops = check_loops(object_of(tmp_path, PLAIN, function, tensor("n", "h", "w", 64), precision=precision), 20)
    assert_mostly_multiplications(loops, "fmla", 0.6)


@pytest.mark.parametrize("dtype", [INT8, UINT8], ids=str)
@pytest.mark.parametrize(("target", "instruction"), [(PLAIN, "smlal"), (DOTPROD, "sdot")], ids=["neon", "dotprod"])
def test_every_tile_of_bytes(target, instruction, dtype, tmp_path):
    def function(x):
        dense = [
            integers.conv(x, integers.weight(side, side, 128, width), padding=(side // 2,) * 2)
            for side in (1, 3)
            for width in WIDTHS
        ]
        return [
            *dense,
            *(integers.conv(x, integers.weight(side, side, 1, 128), 128, padding=(1, 1)) for side in (3, 5)),
        ]

    loops = check_loops(object_of(tmp_path, target, function, tensor("n", "h", "w", 128, dtype=dtype)), 20)
    assert_mostly_multiplications(loops, instruction, 0.5)


@pytest.mark.parametrize(("depth", "columns"), [("k", "n"), (15, "n"), (64, "n"), ("k", 15), (64, 64)])
def test_a_product_of_two_inputs(depth, columns, tmp_path):
    check_loops(object_of(tmp_path, PLAIN, p.matmul, tensor("m", depth), tensor(depth, columns)), 2)
