"""The signatures of PIR's operators, from the C++ headers that come with Paddle, in the notation of our table."""

import importlib.util
import re
from pathlib import Path

INCLUDE = Path(importlib.util.find_spec("paddle").origin).parent / "include" / "paddle"
_KINDS = {
    "bool": "bool",
    "int": "i32",
    "int64_t": "i64",
    "float": "f32",
    "double": "f64",
    "std::string": "str",
    "phi::DataType": "dtype",
    "phi::Place": "place",
    "phi::Scalar": "scalar",
}


def signatures():
    """The dialect's header has the names and the widths. The API's tells lists and scalars from the rest."""
    api = (INCLUDE / "phi/api/include/api.h").read_text()
    functions = {
        name: (results, _parameters(text))
        for results, name, text in re.findall(r"PADDLE_API (.*?) (\w+)\((.*)\);", api)[::-1]
    }
    dialect = "".join(
        (INCLUDE / "fluid/pir/dialect/operator/ir" / name).read_text() for name in ("pd_op.h", "manual_op.h")
    )
    found = {}
    for body in re.split(r"^class ", dialect, flags=re.MULTILINE):
        name, builds = re.search(r'return "pd_op\.(\w+)"', body), re.findall(r"void Build\((.*?)\);", body, re.DOTALL)
        if name and builds:
            found[name[1]] = _signature(body, builds, *functions.get(name[1], ("", {})))
    return found


def _parameters(text):
    text = re.sub(r"//.*|\{[^}]*\}|\"[^\"]*\"|\([^()]*\)|const |&", " ", text)
    declarations = (part.partition("=")[0].rsplit(maxsplit=1) for part in text.split(","))
    return {words[1]: words[0].strip() for words in declarations if len(words) == 2}


def _signature(body, builds, api_results, api_types):
    forms = [_parameters(text) for text in builds if "AttributeMap" not in text] or [{}]
    full = max(forms, key=lambda form: list(form.values()).count("pir::Value"))
    operands = [_operand(name[:-1], forms[0], api_types) for name, type in full.items() if type == "pir::Value"]
    attrs = [f"{name}:{_attribute(type, api_types.get(name))}" for name, type in full.items() if "pir::" not in type]
    listed = re.findall(r"vector<Tensor>|Tensor", api_results)
    results = ["list" if listed[i : i + 1] == ["vector<Tensor>"] else "t" for i in range(body.count("return result("))]
    return " ".join([*operands, *attrs, "->", *results])


def _operand(name, plain_form, api_types):
    if name in plain_form:  # It may be given as a constant too.
        return "ints" if "vector" in plain_form[name] else _KINDS.get(plain_form[name], "?")
    return "list" if "vector" in api_types.get(name, "") else "t"


def _attribute(type, api_type):
    if api_type == "IntArray":
        return "ints"
    element = re.fullmatch(r"std::vector<(.*)>", type)
    return f"{_KINDS.get(element[1], '?')}[]" if element else _KINDS.get(type, "?")
