"""Oarlock against the same graph in eager PyTorch, on an NVIDIA GPU: python -m benchmarks.gpu

A time is that of one call and a wait for the device, with the input and the output on the device. It is the median
of rounds in which the contestants take turns. PyTorch tunes cuDNN, and races in both layouts; it gets its input
already in the layout and the precision that it computes in. An error is the root mean square of the differences
from PyTorch in float32, as a share of that of the result.
"""

import argparse
import functools
import json
import platform
import statistics
import subprocess
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import torch

import oarlock
from benchmarks import gpu_warm
from benchmarks.gpu_peer import translate
from modelzoo import MODELS
from modelzoo.cache import REPOSITORY
from modelzoo.light import BENCHMARK_MODELS
from oarlock.engine.source import ModelSource
from oarlock.ir import Graph

DEVICE = "cuda"
# The largest error that still counts as the same result. The tests hold Oarlock to tighter bounds.
TOLERANCES = {"fp32": 1e-3, "tf32": 0.1, "fp16": 0.1}
LAYOUTS = {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}
ROUNDS, SECONDS_PER_TURN = 5, 0.015
WARMING_TIME_OUT_SECONDS = 120
COLUMNS = ("model".ljust(11), "batch", "precision", "Oarlock, ms", "PyTorch, ms", "layout", "speed-up")
COLUMNS += ("Oarlock from NumPy, ms", "Oarlock's error", "PyTorch's error")

Call = Callable[[], object]


class Event(NamedTuple):
    name: str
    batch: int
    precision: str

    def __str__(self) -> str:
        return " ".join(map(str, self))


class PeerResult(NamedTuple):
    seconds: float
    layout: str
    error: float


sample = functools.cache(gpu_warm.sample)
# One model's engines, in each precision.
load = functools.lru_cache(len(TOLERANCES))(gpu_warm.load)


@functools.cache
def program_of(name: str) -> Graph:
    return ModelSource(MODELS[name].folder()).read()


def peer_call(event: Event, layout: str) -> Callable[[], torch.Tensor]:
    """It also puts PyTorch into the event's mode."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = event.precision == "tf32"
    dtype = torch.float16 if event.precision == "fp16" else torch.float32
    x = torch.from_numpy(sample(event.name, event.batch)).to(DEVICE)
    if x.is_floating_point():
        x = x.to(dtype).contiguous(memory_format=LAYOUTS[layout])
    return functools.partial(translate(program_of(event.name), x, dtype, LAYOUTS[layout]), x)


def peer_calls(event: Event) -> dict[str, Callable[[], torch.Tensor]]:
    layouts = list(LAYOUTS) if len(MODELS[event.name].bench_shape) == 4 else ["NCHW"]
    return {layout: peer_call(event, layout) for layout in layouts}


@functools.lru_cache(1)
def expected_result(name: str, batch: int) -> torch.Tensor:
    return peer_call(Event(name, batch, "fp32"), "NCHW")()


def error_of(actual: torch.Tensor, expected: torch.Tensor) -> float:
    if actual.shape != expected.shape:
        raise ValueError(f"the result has the shape {list(actual.shape)}, not {list(expected.shape)}")
    return float((actual.float() - expected).norm() / expected.norm())


def seconds_of(call: Call) -> float:
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def race(calls: Mapping[str, Call], rounds: int = ROUNDS) -> dict[str, float]:
    for call in [*calls.values()] * 3:
        seconds_of(call)
    medians = defaultdict(list)
    for _ in range(rounds):
        for name, call in calls.items():
            turn = [seconds_of(call)]
            while sum(turn) < SECONDS_PER_TURN:
                turn.append(seconds_of(call))
            medians[name].append(statistics.median(turn))
    return {name: statistics.median(found) for name, found in medians.items()}


def run_event(event: Event, peer_results: dict[str, PeerResult]) -> bool:
    """Prints the event's row, and tells whether the two agree. The peer races unless it has a result already."""
    engine, expected = load(event.name, event.precision), expected_result(event.name, event.batch)
    input_name, array = MODELS[event.name].input_name, sample(event.name, event.batch)
    feeds = {input_name: torch.from_numpy(array).to(DEVICE)}
    peers = {} if str(event) in peer_results else peer_calls(event)
    times = race({"oarlock": lambda: engine.run(feeds), **peers})
    # After the race, so that it is a replayed graph whose result is checked.
    (result,) = engine.run(feeds).values()
    error = error_of(torch.from_dlpack(result), expected)
    if peers:
        layout = min(peers, key=times.__getitem__)
        peer_results[str(event)] = PeerResult(times[layout], layout, error_of(peers[layout](), expected))
    from_host = race({"numpy": lambda: engine.run({input_name: array})}, rounds=3)["numpy"]
    ours, peer, agrees = times["oarlock"], peer_results[str(event)], error <= TOLERANCES[event.precision]
    print_row(
        *event,
        f"{ours * 1e3:.3f}",
        f"{peer.seconds * 1e3:.3f}",
        peer.layout if array.ndim == 4 else "-",
        f"{peer.seconds / ours:.2f}",
        f"{from_host * 1e3:.3f}",
        f"{error:.1e}{'' if agrees else ' WRONG'}",
        f"{peer.error:.1e}",
    )
    return agrees


def print_row(name: str, *figures: object) -> None:
    cells = [str(figure).rjust(len(title)) for figure, title in zip(figures, COLUMNS[1:], strict=False)]
    print(f"| {' | '.join([name.ljust(len(COLUMNS[0])), *cells])} |", flush=True)


def print_steps(event: Event, count: int) -> None:
    """Steps with the same kernel and shape count as one. This goes to stderr, to leave the table whole."""
    engine = load(event.name, event.precision)
    feeds = {MODELS[event.name].input_name: sample(event.name, event.batch)}
    runs = [engine._time_steps(feeds) for _ in range(3)]
    alike = defaultdict(list)
    for timings in zip(*runs, strict=True):
        best = min(timings, key=lambda timing: timing.seconds)
        alike[f"{best.step.kernel} {'x'.join(map(str, best.shape))}"].append(best)
    totals = {title: sum(timing.seconds for timing in found) for title, found in alike.items()}
    lines = [f"  {event}: {len(runs[0])} steps, {sum(totals.values()) * 1e6:.0f} us"]
    for title in sorted(totals, key=totals.__getitem__, reverse=True)[:count]:
        rate = sum(timing.flops for timing in alike[title]) / max(totals[title], 1e-9) / 1e12
        lines.append(f"  {totals[title] * 1e6:6.0f} us {len(alike[title]):2}x {rate:5.1f} TFLOP/s {title}")
    print("\n".join(lines), file=sys.stderr, flush=True)


def warm(name: str, precision: str, batches: Sequence[int]) -> bool:
    """In a process of its own, where a faulty kernel cannot spoil the other models' context."""
    command = [sys.executable, "-m", "benchmarks.gpu_warm", name, precision, *map(str, batches)]
    try:
        subprocess.run(command, cwd=REPOSITORY, capture_output=True, check=True, timeout=WARMING_TIME_OUT_SECONDS)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        output = (error.stderr or b"").decode(errors="replace")[-500:]
        print(f"{name} {precision}: {error}\n{output}", file=sys.stderr, flush=True)
        return False
    return True


def warm_all(events: Sequence[Event], peer_events: Sequence[Event]) -> set[tuple[str, str]]:
    """The models and precisions that Oarlock runs. Until it has compiled them all, cuDNN tunes itself."""
    pairs = list(dict.fromkeys((event.name, event.precision) for event in events))
    batches = sorted({event.batch for event in events})
    with ThreadPoolExecutor(len(pairs)) as pool:
        jobs = {pair: pool.submit(warm, *pair, batches) for pair in pairs}
        for event in peer_events:
            if all(job.done() for job in jobs.values()):
                break
            with suppress(Exception):  # It recurs in the event, which reports it.
                peer_calls(event)
    return {pair for pair, job in jobs.items() if job.result()}


def describe_machine() -> str:
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    driver = subprocess.check_output(query, text=True).split()[0]
    peer = f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    ours = f"Oarlock {oarlock.__version__}, llvmlite {version('llvmlite')}"
    return f"{torch.cuda.get_device_name()}, driver {driver}, Python {platform.python_version()}, {peer}, {ours}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", choices=BENCHMARK_MODELS, default=BENCHMARK_MODELS)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--precisions", nargs="+", choices=TOLERANCES, default=list(TOLERANCES))
    parser.add_argument("--steps", nargs="?", type=int, const=6, metavar="COUNT", help="list the slowest kernels")
    parser.add_argument("--peer-times", type=Path, metavar="FILE", help="keep PyTorch's times here, and reuse them")
    return parser.parse_args()


@torch.inference_mode()
def main() -> None:
    options = parse_arguments()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU")
    torch.cuda.set_per_process_memory_fraction(0.5)  # While it tunes, cuDNN may take all that there is.
    file = options.peer_times
    stored = json.loads(file.read_text()) if file and file.exists() else {}
    peer_results = {event: PeerResult(*fields) for event, fields in stored.items()}
    events = [Event(name, batch, p) for name in options.models for batch in options.batches for p in options.precisions]
    peer_events = [event for event in events if str(event) not in peer_results]
    torch.backends.cudnn.benchmark = bool(peer_events)
    working, failed = warm_all(events, peer_events), []

    print(describe_machine(), end="\n\n")
    print_row(*COLUMNS)
    print_row("-" * len(COLUMNS[0]), *("-" * (len(title) - 1) + ":" for title in COLUMNS[1:]))
    for event in events:
        try:
            if (event.name, event.precision) not in working:
                print_row(*event, "failed")
                failed.append(event)
                continue
            if not run_event(event, peer_results):
                failed.append(event)
            if options.steps:
                print_steps(event, options.steps)
        except Exception:
            print_row(*event, "failed")
            traceback.print_exc(limit=-3)
            failed.append(event)
        if file:
            file.write_text(json.dumps(peer_results))
    if failed:
        sys.exit(f"failed or wrong: {', '.join(map(str, failed))}")


if __name__ == "__main__":
    main()
