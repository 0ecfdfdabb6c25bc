"""The demo's network, as plain Paddle code."""

import numpy as np
import paddle
from paddle import nn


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


def training_step(
    model: Digits, optimizer: paddle.optimizer.Optimizer, images: np.ndarray, labels: np.ndarray
) -> paddle.Tensor:
    loss = nn.functional.cross_entropy(model.logits(paddle.to_tensor(images)), paddle.to_tensor(labels))
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    return loss
