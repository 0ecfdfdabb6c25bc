"""The six benchmark models in 20 MB, for a machine that has neither Paddle nor a network.

    python -m modelzoo.light pack PACKED
    python -m modelzoo.light unpack PACKED ZOO    # Then set OARLOCK_ZOO=ZOO.

Trained models are copied. An exported one travels without its matrices and filters: they are drawn from a seed, with
the deviations that they had, and its batch norms are calibrated for them. So it is a twin of the export, not a copy.
"""

import argparse
import math
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from modelzoo.cache import cache_root
from modelzoo.catalog import MODELS, Model
from modelzoo.exported import Exported
from oarlock.engine.building import engine_for
from oarlock.engine.source import ModelSource
from oarlock.formats.weights import encode_weights
from oarlock.ir import Graph, Node, Value

BENCHMARK_MODELS = ("det", "rec", "cls", "resnet50", "mobilenetv3", "encoder")
WEIGHTS, SEEDS = "inference.pdiparams", "seeds.npz"
# As in the export.
CALIBRATION_BATCH = 4
# In `SEEDS`, a record of this type stands for a weight. Its rank is at most 4.
SEEDED = np.dtype([("seed", np.uint32), ("deviation", np.float32), ("rank", np.int64), ("sizes", np.int64, 4)])


def pack(packed: Path) -> None:
    for name in BENCHMARK_MODELS:
        model = MODELS[name]
        is_seeded = isinstance(model.source, Exported)
        folder = packed / model.folder().relative_to(cache_root())
        shutil.copytree(model.folder(), folder, ignore=shutil.ignore_patterns(WEIGHTS) if is_seeded else None)
        if is_seeded:
            np.savez(folder / SEEDS, **light_weights(model))


def unpack(packed: Path, zoo: Path) -> None:
    shutil.copytree(packed, zoo, dirs_exist_ok=True)
    for file in zoo.rglob(SEEDS):
        with np.load(file) as stored:
            file.with_name(WEIGHTS).write_bytes(encode_weights(full_weights(stored)))


def light_weights(model: Model) -> dict[str, np.ndarray]:
    program = ModelSource(model.folder()).read()
    records = {}
    for seed, weight in enumerate(program.constants()):
        if weight.rank > 1:
            sizes = [*weight.shape, *[0] * (4 - weight.rank)]
            records[weight.name] = np.array((seed, weight.data.std(), weight.rank, sizes), SEEDED)
            weight.data = _drawn(records[weight.name])
    _calibrate_batch_norms(program, model.sample((CALIBRATION_BATCH, *model.bench_shape[1:])))
    return {weight.name: weight.data for weight in program.constants()} | records


def full_weights(light: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: _drawn(array) if array.dtype == SEEDED else array for name, array in light.items()}


def _drawn(record: np.ndarray) -> np.ndarray:
    bound = math.sqrt(3) * float(record["deviation"])
    # Only the legacy generator promises the same numbers in every release of NumPy.
    random = np.random.RandomState(int(record["seed"]))
    return random.uniform(-bound, bound, record["sizes"][: int(record["rank"])]).astype(np.float32)


def _calibrate_batch_norms(program: Graph, sample: np.ndarray) -> None:
    """Runs the nodes one by one, since a norm's statistics depend on those before it."""
    if all(node.op.name != "batch_norm" for node in program.nodes):
        return
    arrays = {program.inputs[0]: sample}
    for node in program.nodes:
        if node.op.name == "batch_norm":
            x, mean, variance = (node.inputs[node.attrs[name].position] for name in ("x", "mean", "variance"))
            mean.data, variance.data = arrays[x].mean((0, 2, 3)), arrays[x].var((0, 2, 3))
        operands = [Value.constant(arrays.get(value, value.data)) for value in node.inputs]
        result = Value(node.outputs[0].type)
        alone = Node(node.op, operands, node.attrs, [result], node.origin)
        engine = engine_for(Graph([], [alone], [result], ["result"]), backend="reference")
        arrays[node.outputs[0]] = engine.run({})["result"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("pack").add_argument("packed", type=Path)
    unpacking = commands.add_parser("unpack")
    unpacking.add_argument("packed", type=Path)
    unpacking.add_argument("zoo", type=Path)
    options = parser.parse_args()
    if options.command == "pack":
        pack(options.packed)
    else:
        unpack(options.packed, options.zoo)


if __name__ == "__main__":
    main()
