"""Compile a small trained Paddle model and read a handwritten digit with it: demo.py [DIGIT]."""

import argparse
import time
from pathlib import Path

import numpy as np

import oarlock

HERE = Path(__file__).resolve().parent
SHADES = " .:-=+*#%@"
TIMED_RUNS = 100


def held_out_image(digit: int) -> np.ndarray:
    """8x8 pixels in [0, 1]."""
    samples = np.loadtxt(HERE / "samples.csv", delimiter=",", dtype=np.float32)
    return samples[digit, 1:].reshape(8, 8) / 16


def draw(image: np.ndarray) -> str:
    levels = np.rint(image * (len(SHADES) - 1)).astype(int)
    return "\n".join("".join(SHADES[level] * 2 for level in row) for row in levels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digit", nargs="?", type=int, choices=range(10), default=3, help="the sample to read")
    image = held_out_image(parser.parse_args().digit)
    print(draw(image), end="\n\n")

    start = time.perf_counter()
    engine = oarlock.load(HERE / "model")
    load_seconds = time.perf_counter() - start

    feeds = {"image": image.reshape(1, 1, 8, 8)}
    (probabilities,) = engine.run(feeds).values()

    start = time.perf_counter()
    for _ in range(TIMED_RUNS):
        engine.run(feeds)
    run_seconds = (time.perf_counter() - start) / TIMED_RUNS

    print(f"Answer: {probabilities.argmax()} (probability {probabilities.max():.3f})")
    print(f"Load:   {load_seconds * 1e3:.0f} ms (the first load compiles; later ones read the cache)")
    print(f"Run:    {run_seconds * 1e3:.3f} ms (mean of {TIMED_RUNS})")


if __name__ == "__main__":
    main()
