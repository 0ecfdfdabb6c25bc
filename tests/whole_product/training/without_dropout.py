"""Runs a script with dropout off, since the two frameworks draw other random numbers: without_dropout.py SCRIPT ..."""

import runpy
import sys

import paddle

paddle.nn.Dropout.forward = lambda self, x: x
paddle.nn.functional.dropout = lambda x, *arguments, **options: x
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
