"""How time and memory grow at ten times the input's area, and at ten times the number of nodes.

Run it as `python -m benchmarks.growth`. Times are the processor's, of all threads together.
"""

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import oarlock
from modelzoo.catalog import MODELS
from oarlock import paddle


def measure(work: Callable[[], object], times: int) -> tuple[float, float]:
    """The least seconds that it takes, and the megabytes by which it raises the process's peak."""
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before, seconds = _peak_megabytes(), []
    for _ in range(times):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds), _peak_megabytes() - before


def _peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def detect(side: int) -> tuple[float, float]:
    engine, page = oarlock.load(MODELS["det"].folder(), threads=1), np.ones((1, 3, side, side), np.float32)
    return measure(lambda: engine.run({"x": page}), 5)


def compile_saved(warming: Path, prefix: Path) -> tuple[float, float]:
    os.environ["OARLOCK_CACHE_DIR"] = f"{prefix}-cache"
    oarlock.load(warming)
    return measure(lambda: oarlock.load(prefix), 1)


def save_layers(folder: str, count: int) -> Path:
    """As in a U-Net, every layer's result is needed again at the end."""
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program()):
        results = [x := paddle.static.data("x", [-1, 16])]
        for _ in range(count):
            results.append(paddle.tanh(paddle.nn.Linear(16, 16)(results[-1])))
        result = results.pop()
        for earlier in reversed(results):
            result = paddle.nn.functional.softmax(result + earlier)
        prefix = Path(folder, str(count), "model")
        paddle.static.save_inference_model(str(prefix), [x], [result], paddle.static.Executor())
    return prefix


def report(label: str, function: Callable[..., tuple[float, float]], *arguments: object) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        seconds, megabytes = fresh.submit(function, *arguments).result()
    print(f"{label:32} {seconds:8.3f} s {megabytes:8.1f} MB")


def main() -> None:
    oarlock.load(MODELS["det"].folder())
    for side in (640, 2048):
        report(f"a run of det at {side}x{side}", detect, side)
    with tempfile.TemporaryDirectory() as folder:
        warming = save_layers(folder, 1)
        for count in (200, 2000):
            report(f"compiling {5 * count} operators", compile_saved, warming, save_layers(folder, count))


if __name__ == "__main__":
    main()
