"""Runs a script so that both frameworks take the same steps: repeatably.py SCRIPT [ARGUMENTS]."""

import random
import runpy
import sys

import paddle

# The frameworks draw other random numbers.
paddle.nn.Dropout.forward = lambda self, x: x
paddle.nn.functional.dropout = lambda x, *arguments, **options: x
# PaddleOCR 2.7 orders its samples after `random.seed(None)`.
random.seed = lambda number=None, seed=random.seed: seed(number or 0)

sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
