"""Run a model on real Paddle's plain kernels: run_model.py GRAPH_FILE FEEDS_FILE ANSWERS_FOLDER.

The folder appears once the model has loaded. Each answer is written at once, so it outlives a later crash.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from paddle import inference


def load(graph: Path) -> inference.Predictor:
    weights = graph.with_suffix(".pdiparams")
    config = inference.Config(str(graph), str(weights) if weights.exists() else "")
    config.disable_gpu()
    config.disable_glog_info()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    return inference.create_predictor(config)


def run(predictor: inference.Predictor, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(np.asarray(feeds[name], order="C"))
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def answer(predictor: inference.Predictor, feeds: dict[str, np.ndarray]) -> list[np.ndarray] | None:
    # Outside the `try`: a missing feed is the caller's mistake, and must not pass for Paddle's refusal.
    inputs = {name: feeds[name] for name in predictor.get_input_names()}
    try:
        return run(predictor, inputs)
    except Exception:  # Paddle's checks surface as many different built-in types.
        return None


def main(graph: Path, feeds_file: Path, answers_folder: Path) -> None:
    predictor = load(graph)
    answers_folder.mkdir()
    for index, feeds in enumerate(pickle.loads(feeds_file.read_bytes())):
        outputs = answer(predictor, feeds)
        (answers_folder / str(index)).write_bytes(pickle.dumps(outputs))
        if outputs is None:
            predictor = load(graph)  # A run that failed half-way may leave stale state behind.


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
