"""Wraps the CPU back end's code as a C library: one object file, a header, the weights and an example program."""
