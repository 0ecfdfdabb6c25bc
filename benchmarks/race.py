"""Race Oarlock against Paddle Inference, ONNX Runtime and OpenVINO, and print the results as Markdown."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.contestant import ContestantError
from benchmarks.engines import ENGINES, OARLOCK
from benchmarks.heat import Heat, run_heat
from benchmarks.report import format_report
from benchmarks.startup import Startup, measure_startup
from modelzoo import MODELS, Model, paddle_outputs

# Named here, so that a model added to the zoo for a test does not change the headline figure.
DEFAULT_MODELS = ("det", "rec", "cls", "resnet50", "mobilenetv3", "encoder")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=DEFAULT_MODELS)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--threads", nargs="+", type=positive, default=[1, 2], help="default: 1 2")
    parser.add_argument("--rounds", type=positive, default=5, help="bursts per engine (default: %(default)s)")
    return parser.parse_args()


def expected_outputs(model: Model) -> list[np.ndarray]:
    """Every engine must agree with these, and so with the others, before it is timed."""
    (outputs,) = paddle_outputs(model.folder(), [{model.input_name: model.sample(model.bench_shape)}])
    if outputs is None:
        sys.exit(f"Paddle cannot run {model.name} on an input of shape {model.bench_shape}")
    return outputs


def main() -> None:
    options = parse_options()
    heats: list[Heat] = []
    startups: list[Startup] = []
    for model in (MODELS[name] for name in options.models):
        print(f"{model.name}: preparing", file=sys.stderr)
        expected = expected_outputs(model)
        with tempfile.TemporaryDirectory() as scratch:
            cache = Path(scratch)
            if OARLOCK in options.engines:
                try:
                    startups.append(measure_startup(model, max(options.threads), expected, cache))
                except ContestantError as error:
                    print(f"  Oarlock's start was not measured: {error}", file=sys.stderr)
            for threads in options.threads:
                print(f"{model.name}: racing with threads={threads}", file=sys.stderr)
                heats.append(run_heat(model, threads, options.engines, options.rounds, expected, cache))
    print(format_report(heats, startups, options.engines))
    if any(engine not in heat.results for heat in heats for engine in options.engines):
        sys.exit("An engine failed: see the messages above the tables.")


if __name__ == "__main__":
    main()
