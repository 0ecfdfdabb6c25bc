"""Runs PTX with NumPy, so that kernels can be checked without a GPU. It follows NVIDIA's PTX ISA.

A kernel that does what a GPU leaves undefined raises `KernelError`. Races in global memory go unnoticed.
"""

from tests.cuda.emulator.kernel import Kernel, load_kernel
from tests.cuda.emulator.memory import KernelError, Memory

__all__ = ["Kernel", "KernelError", "Memory", "load_kernel"]
