"""The eager workloads, and the process that times them on one framework: eager_work.py oarlock|paddle."""

import gc
import sys
import time
import timeit
from collections.abc import Callable

import numpy as np

BURST_SECONDS = 0.1
WARM_UP_SECONDS = 8
SMALL_OPS = (
    "x + y",
    "x * 2.0",
    "paddle.exp(x)",
    "paddle.nn.functional.relu(x)",
    "paddle.matmul(x, y)",
    "x.sum()",
    "x.reshape([16])",
    "x.transpose([1, 0])",
    "x[1:3]",
    "paddle.concat([x, y])",
)
MODELS = ("ResNet-18 forward, 1x3x224x224", "digits training step, batch 50")


def workloads() -> dict[str, Callable[[], object]]:
    # Imported here: `paddle` may by now stand for Oarlock.
    import paddle

    from examples.digits.network import Digits, training_step
    from examples.resnet18.resnet import ResNet18

    random = np.random.default_rng(0)
    x, y, image = (paddle.to_tensor(random.random(shape, np.float32)) for shape in ((4, 4), (4, 4), (1, 3, 224, 224)))
    names = {"paddle": paddle, "x": x, "y": y}
    resnet, digits = ResNet18(), Digits()
    resnet.eval()
    optimizer = paddle.optimizer.Adam(1e-3, parameters=digits.parameters())
    images, labels = random.random((50, 1, 8, 8), np.float32), random.integers(10, size=50)
    models = paddle.no_grad()(lambda: resnet(image)), lambda: training_step(digits, optimizer, images, labels)
    return {op: eval(f"lambda: {op}", names) for op in SMALL_OPS} | dict(zip(MODELS, models, strict=True))


def serve(framework: str) -> None:
    """For each workload named on standard input, prints the seconds of one call, from a short burst."""
    if framework == "oarlock":
        import oarlock

        oarlock.install_as_paddle()
    work = workloads()
    for name in MODELS:
        # Oarlock compiles the kernels that a program keeps calling; the race is for the steady state.
        deadline = time.perf_counter() + WARM_UP_SECONDS
        while time.perf_counter() < deadline:
            work[name]()
    print("ready", flush=True)
    for line in sys.stdin:
        call = work[line.strip()]
        call()
        number = max(1, int(BURST_SECONDS / 5 / timeit.timeit(call, number=1)))
        print(min(timeit.repeat(call, "gc.enable()", number=number, repeat=3, globals={"gc": gc})) / number, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
