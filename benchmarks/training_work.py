"""The process that trains one network in a client's environment: training_work.py TRAINEE eager|to_static BATCH."""

import os
import resource
import sys
import time
from contextlib import redirect_stdout


def serve(name: str, mode: str, batch_size: int) -> None:
    """For each line on standard input, takes a step, and prints its seconds, its loss and the peak memory in bytes."""
    answers = sys.stdout
    with redirect_stdout(sys.stderr):
        import paddle

        from modelzoo.paddle_scripts.trainees import TRAINEES

        if "oarlock" not in sys.modules:
            # Real Paddle holds its BLAS to one thread, whatever the environment says.
            paddle.base.core.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
        trainee = TRAINEES[name]()
        if mode == "to_static":
            trainee.layer = paddle.jit.to_static(trainee.layer)
        for step, _ in enumerate(sys.stdin):
            batch, start = trainee.batch(batch_size, step), time.perf_counter()
            loss = trainee.step(batch)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1024 if sys.platform == "linux" else 1)
            print(time.perf_counter() - start, loss, peak, file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2], int(sys.argv[3]))
