"""Saves each case with real Paddle, beside Paddle Inference's answers: export_cases FORMAT FOLDER.

This runs as a subprocess, because Paddle chooses its format when it is imported.
"""

import os
import pickle
import sys
import traceback
from pathlib import Path

from tests.operators.cases import CASES
from tests.operators.toolkit import LegacyToolkit, Toolkit


def export(paddle, case, format, folder):
    toolkit = Toolkit(paddle) if format == "pir" else LegacyToolkit(paddle)
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        inputs = [
            paddle.static.data(name, case.declared_shape(name), str(arrays[0].dtype))
            for name, arrays in case.inputs.items()
        ]
        outputs = list(case.build(toolkit, *inputs))
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        # Unclipped, a legacy file also has the attributes that only select a kernel, as older exports do.
        paddle.static.save_inference_model(
            str(folder / "inference"), inputs, outputs, executor, program=program, clip_extra=False
        )
    (graph,) = [*folder.glob("*.json"), *folder.glob("*.pdmodel")]
    if format == "legacy":
        toolkit.drop_default_attributes(graph)
    return graph


def main(format, root):
    os.environ["FLAGS_enable_pir_api"] = str(int(format == "pir"))  # noqa: SIM112
    import paddle

    from modelzoo.paddle_scripts.run_model import load, run

    paddle.enable_static()
    for name, case in CASES.items():
        if format in case.formats:
            (root / name).mkdir(parents=True)
            try:
                predictor = load(export(paddle, case, format, root / name))
                answers = [run(predictor, feeds) for feeds in case.feeds_list()]
            except Exception:  # One broken case must fail its own test only.
                answers = traceback.format_exc()
            (root / name / "answers").write_bytes(pickle.dumps(answers))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
