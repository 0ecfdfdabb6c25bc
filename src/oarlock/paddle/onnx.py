"""Writes a layer as an ONNX file, with Oarlock's own export in place of paddle2onnx."""

import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oarlock.errors import OperandError, UnsupportedError
from oarlock.paddle import jit
from oarlock.tools.onnx_export import export_onnx

__all__ = ["export"]


def export(
    layer: Any,
    path: str | os.PathLike[str],
    input_spec: Sequence[Any] | None = None,
    opset_version: int | None = None,
    **configs: Any,
) -> None:
    """Writes `path`.onnx. As in paddle2onnx, an opset that is too old is raised, with a warning."""
    from oarlock.formats.onnx.model import OPSET  # It needs the optional onnx package.

    if not os.path.basename(path):
        raise OperandError(f"onnx.export: the path must end with a file's name, not as {os.fspath(path)!r} does")
    if opset_version is not None and opset_version > OPSET:
        raise UnsupportedError(f"onnx.export writes opset {OPSET}, not {opset_version}")
    if opset_version is not None and opset_version < OPSET:
        warnings.warn(f"onnx.export writes opset {OPSET} or later, in place of {opset_version}", stacklevel=2)
    with tempfile.TemporaryDirectory() as folder:
        jit.save(layer, Path(folder, "inference"), input_spec, **configs)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        export_onnx(folder, f"{os.fspath(path)}.onnx")
