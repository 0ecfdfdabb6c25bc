"""From a program of Paddle's operators to a graph of primitives. Running and every export start from it."""

from oarlock.compiler.lowering.programs import call_program, failures_in, lower, lower_function

__all__ = ["call_program", "failures_in", "lower", "lower_function"]
