"""Add to a legacy graph what Paddle 2.6 leaves out, and `opt` relies on: complete_for_opt.py GRAPH."""

import sys
from pathlib import Path

from paddle.base.proto.framework_pb2 import FLOAT, ProgramDesc

CONSTANTS = {
    "relu6": {"threshold": 6},
    "hard_swish": {"threshold": 6, "scale": 6, "offset": 3},
    "swish": {"beta": 1},
}
RESULTS = {
    **dict.fromkeys(("flatten_contiguous_range", "reshape2", "squeeze2", "transpose2", "unsqueeze2"), ("XShape",)),
    "instance_norm": ("SavedMean", "SavedVariance"),
}


def complete_for_opt(graph: Path) -> None:
    program = ProgramDesc.FromString(graph.read_bytes())
    for block, op in ((each, op) for each in program.blocks for op in each.ops):
        for name, value in CONSTANTS.get(op.type, {}).items():
            if all(attr.name != name for attr in op.attrs):
                op.attrs.add(name=name, type=FLOAT, f=value)
        given = {slot.parameter: slot for slot in op.outputs}
        for slot in (slot for slot in RESULTS.get(op.type, ()) if slot not in given or not given[slot].arguments):
            (result,) = (given.get("Out") or given["Y"]).arguments
            block.vars.add(name=f"{result}.{slot}", type=next(var.type for var in block.vars if var.name == result))
            (given.get(slot) or op.outputs.add(parameter=slot)).arguments.append(f"{result}.{slot}")
    graph.write_bytes(program.SerializeToString())


if __name__ == "__main__":
    complete_for_opt(Path(sys.argv[1]))
