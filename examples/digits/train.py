"""Train the demo's model with real Paddle, and write `model/` and `samples.csv` beside this file.

    pip install paddlepaddle==3.3.1 setuptools scikit-learn
    python examples/digits/train.py

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak
(UCI Machine Learning Repository, 1998, CC BY 4.0): 1,797 images of 8x8 pixels with values from 0 to 16.
"""

from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.static import InputSpec
from sklearn.datasets import load_digits

HERE = Path(__file__).resolve().parent
HELD_OUT = 297
EPOCHS = 20
BATCH_SIZE = 50
SAMPLES_HEADER = """\
Digits that the model was not trained on. Each row: the label, then 8x8 pixels from 0 to 16.
From "Optical Recognition of Handwritten Digits", E. Alpaydin and C. Kaynak, UCI, 1998, CC BY 4.0."""


def convolution(inputs: int, outputs: int) -> nn.Layer:
    return nn.Sequential(nn.Conv2D(inputs, outputs, 3, padding=1), nn.BatchNorm2D(outputs), nn.ReLU())


class Digits(nn.Layer):
    """Images in [0, 1] of shape [batch, 1, 8, 8] to the probability of each digit."""

    def __init__(self) -> None:
        super().__init__()
        self.logits = nn.Sequential(
            convolution(1, 16),
            convolution(16, 32),
            nn.MaxPool2D(2),
            convolution(32, 32),
            nn.Flatten(),
            nn.Linear(32 * 4 * 4, 10),
        )

    def forward(self, image: paddle.Tensor) -> paddle.Tensor:
        return nn.functional.softmax(self.logits(image))


def train(model: Digits, images: np.ndarray, labels: np.ndarray) -> None:
    rng = np.random.default_rng(0)
    optimizer = paddle.optimizer.Adam(1e-3, parameters=model.parameters())
    for _ in range(EPOCHS):
        for batch in rng.permutation(len(images)).reshape(-1, BATCH_SIZE):
            logits = model.logits(paddle.to_tensor(images[batch]))
            nn.functional.cross_entropy(logits, paddle.to_tensor(labels[batch])).backward()
            optimizer.step()
            optimizer.clear_grad()


def main() -> None:
    paddle.seed(0)
    pixels, labels = load_digits(return_X_y=True)
    images = (pixels / 16).astype(np.float32).reshape(-1, 1, 8, 8)

    model = Digits()
    train(model, images[:-HELD_OUT], labels[:-HELD_OUT])
    model.eval()
    answers = model(paddle.to_tensor(images[-HELD_OUT:])).numpy().argmax(axis=1)
    print(f"{np.sum(answers == labels[-HELD_OUT:])} of {HELD_OUT} held-out digits are right")

    static_model = paddle.jit.to_static(model, [InputSpec([None, 1, 8, 8], name="image")], full_graph=True)
    paddle.jit.save(static_model, str(HERE / "model" / "inference"))

    held_out = np.column_stack([labels, pixels])[-HELD_OUT:]
    _, first_of_each_digit = np.unique(held_out[:, 0], return_index=True)
    np.savetxt(HERE / "samples.csv", held_out[first_of_each_digit], "%d", ",", header=SAMPLES_HEADER)


if __name__ == "__main__":
    main()
