"""Train the demo's model with Oarlock, and write `model/` and `samples.csv` beside this file or in FOLDER.

    pip install ".[examples]"
    python examples/digits/train.py [FOLDER]

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak
(UCI Machine Learning Repository, 1998, CC BY 4.0): 1,797 images of 8x8 pixels with values from 0 to 16.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import oarlock

oarlock.install_as_paddle()

import paddle
from network import Digits, training_step
from paddle.static import InputSpec

HERE = Path(__file__).resolve().parent
HELD_OUT = 297
EPOCHS = 20
BATCH_SIZE = 50
SAMPLES_HEADER = """\
Digits that the model was not trained on. Each row: the label, then 8x8 pixels from 0 to 16.
From "Optical Recognition of Handwritten Digits", E. Alpaydin and C. Kaynak, UCI, 1998, CC BY 4.0."""


def train(model: Digits, images: np.ndarray, labels: np.ndarray) -> None:
    rng = np.random.default_rng(0)
    optimizer = paddle.optimizer.Adam(1e-3, parameters=model.parameters())
    for _ in range(EPOCHS):
        for batch in rng.permutation(len(images)).reshape(-1, BATCH_SIZE):
            training_step(model, optimizer, images[batch], labels[batch])


def main(folder: Path) -> None:
    paddle.seed(0)
    pixels, labels = load_digits(return_X_y=True)
    images = (pixels / 16).astype(np.float32).reshape(-1, 1, 8, 8)

    model = Digits()
    train(model, images[:-HELD_OUT], labels[:-HELD_OUT])
    model.eval()
    answers = model(paddle.to_tensor(images[-HELD_OUT:])).numpy().argmax(axis=1)
    print(f"{np.sum(answers == labels[-HELD_OUT:])} of {HELD_OUT} held-out digits are right")

    static_model = paddle.jit.to_static(model, [InputSpec([None, 1, 8, 8], name="image")], full_graph=True)
    paddle.jit.save(static_model, str(folder / "model" / "inference"))

    held_out = np.column_stack([labels, pixels])[-HELD_OUT:]
    _, first_of_each_digit = np.unique(held_out[:, 0], return_index=True)
    np.savetxt(folder / "samples.csv", held_out[first_of_each_digit], "%d", ",", header=SAMPLES_HEADER)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else HERE)
