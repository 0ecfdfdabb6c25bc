"""The CPU back end: generated vector kernels behind one native entry function.

Running a cached segment needs only `executable`, so this module imports nothing.
"""
