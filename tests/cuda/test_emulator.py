"""The emulator itself, on small kernels whose results NumPy knows."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oarlock.codegen import vector_math, wide_math
from oarlock.codegen.gpu import WARP, GpuFunction
from oarlock.codegen.memory import Pointer
from oarlock.codegen.ptx import kernel_text, start_compiling
from oarlock.codegen.registers import lanewise
from oarlock.codegen.types import F32, HALF, I32, I64, POINTER, SCALARS
from tests.cuda.assembling import assemble
from tests.cuda.emulator import KernelError, Memory, load_kernel

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def only_where_kernels_are_emulated(request):
    if request.config.getoption("--gpu"):
        pytest.skip("with --gpu, neither the emulator nor ptxas is used")


def compiled(body, *dtypes, threads=WARP):
    f = GpuFunction()
    body(f, *(Pointer(f.add_parameter(POINTER), SCALARS[np.dtype(dtype).name]) for dtype in dtypes))
    with ThreadPoolExecutor(1) as helper:
        return start_compiling(kernel_text("kernel", f, threads), helper).result().decode()


def run(body, *arrays, blocks=1, threads=WARP, shared_bytes=0, edit=("", "")):
    """Gives `body` a pointer to each array, and returns the last of them as the kernel leaves it."""
    ptx, memory = compiled(body, *(array.dtype for array in arrays), threads=threads).replace(*edit), Memory()
    assemble(ptx, "sm_80")
    addresses = [memory.allocate(array.nbytes) for array in arrays]
    views = [memory.view(address, array.nbytes) for address, array in zip(addresses, arrays, strict=True)]
    for view, array in zip(views, arrays, strict=True):
        view[:] = array.ravel().view(np.uint8)
    load_kernel(ptx).launch(memory, blocks, threads, shared_bytes, addresses)
    return views[-1].view(arrays[-1].dtype).reshape(arrays[-1].shape)


def mapped(function, dtype, *arrays):
    def body(f, *pointers):
        at = f.block * WARP + f.thread
        pointers[-1][at] = function(*(pointer[at] for pointer in pointers[:-1]))

    return run(body, *arrays, np.zeros(arrays[0].size, dtype), blocks=arrays[0].size // WARP)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64"])
def test_integer_arithmetic(dtype):
    a, b = RNG.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 256), dtype)
    b = (b >> RNG.integers(0, 8 * b.itemsize, 256, dtype)) | 1

    def mixed(a, b):
        return (a * b + (a >> 3) - (b << 2) ^ a >> 2 & 7) + vector_math.floor_divide(a, b) + (a & 127) // 7

    expected = (a * b + (a >> 3) - (b << 2) ^ a >> 2 & 7) + a // b + (a & 127) // 7
    np.testing.assert_array_equal(mapped(mixed, dtype, a, b), expected)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (vector_math.exp, np.exp),
        (vector_math.log, np.log),
        (vector_math.floor, np.floor),
        (wide_math.sin, np.sin),
        (lambda x: lanewise("sqrt", x), np.sqrt),
        (lambda x: x.to(HALF).to(F32), lambda x: x.astype(np.float16)),
    ],
)
def test_float_functions(function, expected):
    x = np.float32([np.nan, np.inf, -np.inf, 0, *RNG.normal(0, 9, 124)])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(mapped(function, x.dtype, x), expected(x), rtol=1e-6)


def test_denormal_operands_and_results_are_zero():
    a, b = np.resize(np.float32([1e-40, -1e-20, 1e-18]), WARP), np.resize(np.float32([1e10, 1e-20, 1e-18]), WARP)
    assert mapped(lambda a, b: a * b, a.dtype, a, b)[:3].tobytes() == np.float32([0, -0.0, a[2] * b[2]]).tobytes()


def test_vectors_of_halves():
    def body(f, x, y):
        at = f.thread * 8
        (y + at).aligned_for(8).store((x + at).aligned_for(8).load(8) * 3)

    x = RNG.standard_normal(256).astype(np.float16)
    np.testing.assert_array_equal(run(body, x, np.zeros_like(x)), x * 3)


def test_threads_part_in_loops_and_meet_at_barriers():
    def body(f, counts, sums):
        total = f.variable(0)
        for step in f.range(0, counts[f.block * 64 + f.thread]):
            total.value += step
        for distance in (1, 2, 4, 8, 16):
            total.value += f.swap_across(total.value, distance)
        with f.when((f.thread % WARP).equals(0)):
            f.shared(0, I32)[f.thread // WARP] = total.value
        f.barrier()
        with f.when(f.thread.equals(5)):
            sums[f.block] = f.shared(0, I32)[0] + f.shared(0, I32)[1]

    counts = RNG.integers(0, 9, (300, 64), np.int32)
    sums = run(body, counts, np.zeros(300, np.int32), blocks=300, threads=64, shared_bytes=8)
    np.testing.assert_array_equal(sums, (counts * (counts - 1) // 2).sum(axis=1))


def test_local_arrays_belong_to_one_thread():
    def body(f, y):
        own = f.allocate(I32, 4)
        for position in f.range(0, 4):
            own[position] = f.thread * position
        y[f.thread] = own[f.thread % 4]

    np.testing.assert_array_equal(run(body, np.zeros(WARP, np.int32)), np.arange(WARP) * (np.arange(WARP) % 4))


def test_one_thread_wins_a_swap():
    def body(f, words):
        with f.when(words.try_swap(0, f.constant(7, I64))):
            words[f.thread + 1] = 1

    words = run(body, np.zeros(WARP + 1, np.int64))
    assert (words[0], words[1:].sum()) == (7, 1)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_tensor_cores_multiply_rows_that_were_copied(dtype):
    """The upper 16 rows times the next 8. The rest of the copy is zeros, and its source does not exist."""
    size = np.dtype(dtype).itemsize

    def body(f, rows, product):
        for chunk in (f.thread, f.thread + WARP):
            f.start_copy(chunk * 16, rows + chunk * (16 // size), chunk < 48)
        f.end_copy_group()
        f.await_copies(0)
        f.barrier()
        a, b = (f.load_fragments((f.thread % 16 + first) * 32 + f.thread // 16 * 16) for first in (0, 16))
        sums = f.multiply_tiles(8 * size, a, b[0::2], [f.constant(1, F32)] * 4)
        sums = f.multiply_tiles(8 * size, a, b[1::2], sums)
        for number, value in enumerate(sums):
            product[f.thread * 2 + number % 2 + number // 2 * 64] = value

    rows = RNG.standard_normal((24, 32 // size)).astype(dtype)
    seen = rows.astype(np.float32) if size == 2 else (rows.view(np.int32) & -(2**13)).view(np.float32)
    product = run(body, rows, np.zeros((16, 8), np.float32), shared_bytes=1024)
    np.testing.assert_allclose(product, seen[:16] @ seen[16:].T + 1, atol=1e-5)


def copy_and_load_fragments(f, x, y):
    f.start_copy(f.thread * 16, x + f.thread * 8, f.thread >= 0)
    f.end_copy_group()
    f.await_copies(0)
    f.barrier()
    for number, word in enumerate(f.load_fragments(f.thread * 16)):
        y.viewed_as(I32)[f.thread + number * WARP] = word


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ((".x4.", ".x4.trans."), lambda x: x.swapaxes(1, 2)),
        (("], 16, ", "], 16, 6; //"), lambda x: x * (np.arange(8) < 3)),
    ],
    ids=["transposed", "partial copy"],
)
def test_variants_of_loading_fragments(edit, expected):
    x = np.arange(256, dtype=np.int16).reshape(4, 8, 8)
    y = run(copy_and_load_fragments, x, np.zeros_like(x), shared_bytes=512, edit=edit)
    np.testing.assert_array_equal(y, expected(x))


def test_rounding_to_tf32_takes_ties_away_from_zero():
    x = np.resize(np.float32([1 + 2**-11, -1 - 2**-11, 1 + 2**-12, np.inf]), WARP)
    rounded = run(lambda f, y: y.__setitem__(f.thread, f.round_to_tf32(y[f.thread]).bits_as(F32)), x)
    assert rounded[:4].tolist() == [1 + 2**-10, -1 - 2**-10, 1, np.inf]


def overrun(f, y):
    y[f.thread + 97] = 1


def underrun(f, y):
    y[f.thread] = y[f.thread - 1]


def misaligned(f, y):
    y[f.thread] = vector_math.across_lanes((y + f.thread).aligned_for(4).load(4), vector_math.maximum)


def past_shared(f, y):
    f.shared(0, I32)[f.thread + 97] = f.thread


def split_barrier(f, y):
    for first in f.either(f.thread < 5):
        y[f.thread] = first
        f.barrier()
        y[f.thread + WARP * (1 + first)] = f.thread * (3 + first)


def split_shuffle(f, y):
    with f.when(f.thread < 5):
        y[f.thread] = f.swap_across(f.thread, 1)


def read_after_write(f, y):
    f.shared(0, I32)[f.thread] = f.thread
    y[f.thread] = f.shared(0, I32)[f.thread ^ 1]


def write_after_read(f, y):
    y[f.thread] = f.shared(0, I32)[f.thread ^ 1]
    f.shared(0, I32)[f.thread] = f.thread


def writes_at_once(f, y):
    f.shared(0, I32)[0] = f.thread


def copy_in_the_latest_group(f, y):
    f.start_copy(f.thread * 16, y + f.thread * 4, f.thread >= 0)
    f.end_copy_group()
    f.await_copies(1)
    f.barrier()
    y[f.thread] = f.shared(0, I32)[f.thread]


def copy_awaited_after_the_barrier(f, y):
    f.start_copy(f.thread * 16, y + f.thread * 4, f.thread >= 0)
    f.end_copy_group()
    f.barrier()
    f.await_copies(0)
    y[f.thread] = f.shared(0, I32)[f.thread]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (overrun, "outside an allocation of 512 bytes"),
        (underrun, "outside"),
        (misaligned, "misaligned"),
        (past_shared, "outside the shared memory"),
        (split_barrier, "not all threads reach `bar"),
        (split_shuffle, "not all threads reach `shfl"),
        (read_after_write, "a race"),
        (write_after_read, "a race"),
        (writes_at_once, "a race"),
        (copy_in_the_latest_group, "before the wait"),
        (copy_awaited_after_the_barrier, "a race"),
    ],
)
def test_faults_are_caught(body, complaint):
    with pytest.raises(KernelError, match=complaint):
        run(body, np.zeros(128, np.int32), shared_bytes=512)


def test_fresh_memory_is_poisoned_and_freed_memory_is_gone():
    memory = Memory()
    address = memory.allocate(5)
    assert memory.view(address + 1, 4).tolist() == [0xFF] * 4
    memory.free(address)
    with pytest.raises(KernelError, match="outside every allocation"):
        memory.view(address, 1)


def test_an_unknown_instruction_raises():
    with pytest.raises(NotImplementedError, match="brev"):
        load_kernel(compiled(overrun, "int32").replace("ret;", "brev.b32 %r1, %r1; ret;"))
