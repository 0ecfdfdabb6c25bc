"""The CUDA back end: generated kernels for NVIDIA GPUs, which need only the driver.

Running a cached segment needs only `executable`, so this module imports nothing.
"""
