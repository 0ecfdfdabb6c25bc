"""Writes docs/supported.md from the tables and namespaces themselves: python scripts/list_supported.py."""

import importlib
import inspect
from collections.abc import Iterable
from pathlib import Path

from oarlock import paddle
from oarlock.formats.legacy.arrays import ARRAY_OPERATORS
from oarlock.formats.legacy.table import TRANSLATIONS
from oarlock.formats.onnx.reading.reader import CONTROL_OPERATORS
from oarlock.onnx_operators import ONNX_OPERATORS
from oarlock.operators import OPERATORS
from oarlock.operators.optimizer_steps import CHANGED_OPERANDS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "supported.md"
NAMESPACES = (
    *("", "._C_ops", ".autograd", ".inference", ".io", ".jit", ".linalg", ".nn", ".nn.functional", ".nn.initializer"),
    *(".optimizer", ".optimizer.lr", ".regularizer", ".static", ".static.nn", ".distribution", ".fft", ".signal"),
    *(".amp", ".distributed", ".incubate.nn.functional", ".tensorrt", ".utils", ".vision.ops", ".vision.transforms"),
    *(".nn.utils", ".text", ".vision.models", ".metric", ".geometric", ".audio.features", ".audio.functional"),
    *(".callbacks", ".vision", ".vision.datasets", ".hub", ".onnx", ".incubate.optimizer"),
)


def public_names(namespace: object) -> list[str]:
    names = getattr(namespace, "__all__", None) or dir(namespace)
    if namespace is paddle._C_ops:  # It makes most of its bindings on first use.
        names = {*names, *OPERATORS}
    found = {name: getattr(namespace, name, None) for name in names if not name.startswith("_")}
    return sorted(name for name, item in found.items() if callable(item) and not inspect.ismodule(item))


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def page() -> str:
    namespaces = {f"paddle{name}": importlib.import_module(f"oarlock.paddle{name}") for name in NAMESPACES}
    api = {title: public_names(namespace) for title, namespace in (namespaces | {"Tensor": paddle.Tensor}).items()}
    lines = [
        "# What is supported",
        "",
        "`scripts/list_supported.py` generates this page.",
        "",
        "## Paddle's API",
        "",
        "| namespace | count | functions and classes |",
        "|---|--:|---|",
        *(f"| `{title}` | {len(names)} | {listed(names)} |" for title, names in api.items()),
        "",
        "## Operators in model files",
        "",
        "| in PIR `.json` | in `.pdmodel` |",
        "|---|---|",
    ]
    targets = {old: translation.operator for old, translation in (TRANSLATIONS | ARRAY_OPERATORS).items()}
    targets |= {"while": "while", "conditional_block": "if", "select_input": "if", "select_output": "if"}
    for name in sorted(OPERATORS.keys() - CHANGED_OPERANDS.keys()):
        legacy = sorted(old for old, target in targets.items() if target == name)
        lines.append(f"| `{name}` | {listed(legacy)} |")
    own = listed(sorted([*ONNX_OPERATORS, *CONTROL_OPERATORS, "Constant"]))
    expanded = "So are those that the `onnx` package defines by these, such as `Attention` and `RMSNormalization`."
    lines += ["", "## Operators in ONNX files", "", f"These are read: {own}.", "", expanded]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
