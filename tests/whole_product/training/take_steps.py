"""Trains on whichever `paddle` it finds: take_steps.py TASK FOLDER [--static] [--resume OTHER_FOLDER]."""

import argparse
from pathlib import Path

import numpy as np
import paddle

from modelzoo.paddle_scripts.trainees import TRAINEES

STEPS, PAUSE = 20, 16
# The learning rate, the batch size, and the pictures' height and width. Batches this small are chaotic at higher rates:
# at 1e-4, noise of 1e-7 in its pictures moves real Paddle's own ResNet losses by 0.4%.
SETTINGS = {"recogniser": (2e-5, 2, 48, 96), "detector": (2e-5, 2, 64, 64), "resnet18": (1e-5, 4, 64, 64)}


def main(task, folder, static, resume):
    rate, size, *picture = SETTINGS[task]
    trainee, losses = TRAINEES[task](rate), []

    def save(name):
        paddle.save(trainee.layer.state_dict(), str(folder / f"{name}.pdparams"))

    if resume:
        assert trainee.layer.set_state_dict(paddle.load(str(resume / "pause.pdparams"))) == ([], [])
        trainee.optimizer.set_state_dict(paddle.load(str(resume / "pause.pdopt")))
    if static:
        paddle.jit.to_static(trainee.layer, full_graph=True)
    save("first")
    for step in range(PAUSE if resume else 0, STEPS):
        if step == PAUSE and not resume:
            save("pause")
            paddle.save(trainee.optimizer.state_dict(), str(folder / "pause.pdopt"))
        losses.append(trainee.step(trainee.batch(size, step, *picture)))
    save("last")

    trainee.layer.eval()
    pictures = trainee.batch(1, STEPS, *picture)[0]
    with paddle.no_grad():
        outputs = trainee.layer(paddle.to_tensor(pictures)).numpy()
    np.savez(folder / "results", losses=losses, pictures=pictures, outputs=outputs, framework=paddle.__name__)
    if paddle.__name__ != "paddle" and not resume:
        paddle.jit.save(
            trainee.layer, str(folder / "inference"), [paddle.static.InputSpec([None, 3, picture[0], None])]
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("task")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--static", action="store_true")
    parser.add_argument("--resume", type=Path)
    main(**vars(parser.parse_args()))
