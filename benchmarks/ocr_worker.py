"""The process that holds one PaddleOCR: for each image named on its input, it answers with one line of JSON."""

import json
import os
import sys
import time

from benchmarks.worker import peak_rss_bytes


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # The libraries log to both streams.

    from paddleocr import PaddleOCR
    from paddlex.inference.models.runners.paddle_static.runner import PaddleRunnerChainLegacy

    # Every model's call passes through here: copy the inputs in, run, copy the outputs out.
    predict = PaddleRunnerChainLegacy.__call__
    inside: list[float] = []

    def timed(runner, inputs):
        start = time.perf_counter()
        outputs = predict(runner, inputs)
        inside.append(time.perf_counter() - start)
        return outputs

    PaddleRunnerChainLegacy.__call__ = timed
    reader = PaddleOCR(**json.loads(sys.argv[1]))
    for line in sys.stdin:
        inside.clear()
        start = time.perf_counter()
        (page,) = reader.predict(line.rstrip("\n"))
        times = {"predictor_seconds": sum(inside), "seconds": time.perf_counter() - start}
        print(json.dumps({**times, "peak_bytes": peak_rss_bytes(), "texts": page["rec_texts"]}), file=answers)


if __name__ == "__main__":
    main()
