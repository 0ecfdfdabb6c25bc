"""Loads the oneDNN that the user has named. NumPy would first load the system's libstdc++, which may be too old."""

import ctypes
import os
from contextlib import suppress

ONEDNN_VARIABLE = "OARLOCK_DNNL"

if path := os.environ.get(ONEDNN_VARIABLE):
    with suppress(OSError):  # The back end reports it, if it is used.
        ctypes.CDLL(path)
