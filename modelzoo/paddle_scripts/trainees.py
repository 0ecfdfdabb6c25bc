"""Three training tasks, with the same weights and batches on real Paddle and on Oarlock.

The two OCR tasks need PaddleX, which `modelzoo.ocr_clients.PADDLEOCR_3` has.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from safetensors.numpy import load_file

from modelzoo.paddlex_models import rapid_doc_resources

CHARACTERS, LONGEST_LABEL, CLASSES = 18710, 25, 1000
# The constants of "Real-time Scene Text Detection with Differentiable Binarization", as PaddleOCR sets them.
STEEPNESS, NEGATIVES_PER_POSITIVE, SHRUNK_WEIGHT, THRESHOLD_WEIGHT, EPSILON = 50, 3, 5, 10, 1e-6


@dataclass
class Trainee:
    layer: nn.Layer
    loss: Callable[..., paddle.Tensor]
    """Of the layer's result, and of the batch's arrays after the first."""
    optimizer: paddle.optimizer.Optimizer
    batch: Callable[..., list[np.ndarray]]
    """Of the batch size, the step's number and, if not the usual ones, the pictures' height and width."""

    def step(self, batch: list[np.ndarray]) -> float:
        pictures, *truth = map(paddle.to_tensor, batch)
        loss = self.loss(self.layer(pictures), *truth)
        loss.backward()
        self.optimizer.step()
        self.optimizer.clear_grad()
        return float(loss)


def recogniser(learning_rate: float = 1e-4) -> Trainee:
    from paddlex.inference.models.text_recognition.modeling import PPOCRV6SmallRec

    with paddle.utils.unique_name.guard():
        net = _trained(PPOCRV6SmallRec(PPOCRV6SmallRec.config_class(head_out_channels=CHARACTERS)), "rec")
    # The head's own `forward` ends in a softmax, and CTC takes scores.
    layer = nn.Sequential(net.model, net.head.encoder, net.head.head)
    return Trainee(layer, ctc_loss, _adam(layer, learning_rate, decay=3e-5), lines)


def detector(learning_rate: float = 1e-4) -> Trainee:
    from paddlex.inference.models.text_detection.modeling import PPOCRV6SmallDet

    with paddle.utils.unique_name.guard():
        config = PPOCRV6SmallDet.config_class()
        net = _trained(PPOCRV6SmallDet(config), "det")
        # The published weights lack this head, which only training uses.
        layer = DifferentiableBinarization(net.model, net.head, _seeded(type(net.head)(config)))
    return Trainee(layer, db_loss, _adam(layer, learning_rate, decay=5e-5), pages)


def resnet18(learning_rate: float = 1e-3) -> Trainee:
    with paddle.utils.unique_name.guard():
        layer = _seeded(paddle.vision.models.resnet18(num_classes=CLASSES))
    optimizer = paddle.optimizer.Momentum(learning_rate, 0.9, layer.parameters(), weight_decay=1e-4)
    return Trainee(layer, F.cross_entropy, optimizer, photographs)


TRAINEES = {"recogniser": recogniser, "detector": detector, "resnet18": resnet18}


class DifferentiableBinarization(nn.Layer):
    """Gives three maps: the chance of text, a threshold, and a soft comparison of the two."""

    def __init__(self, features: nn.Layer, text: nn.Layer, threshold: nn.Layer) -> None:
        super().__init__()
        self.features, self.text, self.threshold = features, text, threshold

    def forward(self, pictures: paddle.Tensor) -> paddle.Tensor:
        features = self.features(pictures)
        text, threshold = self.text(features), self.threshold(features)
        return paddle.concat([text, threshold, F.sigmoid(STEEPNESS * (text - threshold))], axis=1)


def ctc_loss(scores: paddle.Tensor, labels: paddle.Tensor, lengths: paddle.Tensor) -> paddle.Tensor:
    frames = paddle.full([scores.shape[0]], scores.shape[1], "int64")
    return F.ctc_loss(scores.transpose([1, 0, 2]), labels, frames, lengths, reduction="none").mean()


def db_loss(
    maps: paddle.Tensor, text: paddle.Tensor, counted: paddle.Tensor, threshold: paddle.Tensor, border: paddle.Tensor
) -> paddle.Tensor:
    distance = (paddle.abs(maps[:, 1] - threshold) * border).sum() / (border.sum() + EPSILON)
    binary = maps[:, 2] * counted
    dice = 1 - 2 * (binary * text).sum() / (binary.sum() + (text * counted).sum() + EPSILON)
    return SHRUNK_WEIGHT * _balanced_cross_entropy(maps[:, 0], text, counted) + THRESHOLD_WEIGHT * distance + dice


def _balanced_cross_entropy(chances: paddle.Tensor, text: paddle.Tensor, counted: paddle.Tensor) -> paddle.Tensor:
    """Of the background, only the worst pixels count."""
    positive, negative = text * counted, (1 - text) * counted
    positives = int(positive.sum())
    negatives = min(int(negative.sum()), NEGATIVES_PER_POSITIVE * positives)
    losses = F.binary_cross_entropy(chances, text, reduction="none")
    worst = paddle.sort((losses * negative).flatten(), descending=True)[:negatives]
    return ((losses * positive).sum() + worst.sum()) / (positives + negatives + EPSILON)


def lines(size: int, step: int, height: int = 48, width: int = 320) -> list[np.ndarray]:
    """Pictures, padded labels and their lengths. Each of 40 characters is a fixed pattern of blots."""
    random, pitch = np.random.default_rng(step), 24
    glyphs = np.random.default_rng(0).choice([-1.0, 1.0], (41, height // 8, pitch // 4)).repeat(8, 1).repeat(4, 2)
    most = min(width // pitch, LONGEST_LABEL)
    lengths = random.integers((most + 1) // 2, most + 1, size, np.int64)
    pictures, labels = np.ones((size, 3, height, width)), np.zeros((size, LONGEST_LABEL), np.int32)
    for picture, label, length in zip(pictures, labels, lengths, strict=True):
        label[:length] = random.integers(1, len(glyphs), length)
        picture[..., : length * pitch] = np.hstack(glyphs[label[:length]])
    return [_noisy(pictures, random), labels, lengths]


def pages(size: int, step: int, height: int = 320, width: int = 320) -> list[np.ndarray]:
    """Pictures with striped bars for lines, and the four maps that `db_loss` takes."""
    random, pitch = np.random.default_rng(step), 32
    pictures = np.ones((size, 3, height, width))
    text, counted, threshold, border = np.zeros((4, size, height, width), np.float32)
    counted[:, :, 2:], threshold[:] = 1, 0.3
    for page in range(size):
        for row in range(0, height, pitch):
            top, left = row + random.integers(4, 10), random.integers(4, width // 4)
            bottom, right = top + 16, width - random.integers(4, width // 4)
            pictures[page, :, top:bottom, left:right] = random.choice([-1, 1], (4, right - left)).repeat(4, 0)
            border[page, top - 4 : bottom + 4, left - 4 : right + 4] = 1
            threshold[page, top - 2 : bottom + 2, left - 2 : right + 2] = 0.7
            threshold[page, top + 2 : bottom - 2, left + 2 : right - 2] = 0.3
            text[page, top + 4 : bottom - 4, left + 4 : right - 4] = 1
    return [_noisy(pictures, random), text, counted, threshold, border]


def photographs(size: int, step: int, height: int = 224, width: int = 224) -> list[np.ndarray]:
    """Noise, and labels from ten of the classes. Each of those has a colour."""
    random = np.random.default_rng(step)
    labels = random.integers(0, 10, size, np.int64)
    colours = np.random.default_rng(0).standard_normal((10, 3, 1, 1), np.float32)
    return [colours[labels] + random.standard_normal((size, 3, height, width), np.float32), labels]


def _noisy(pictures: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return (pictures + random.normal(0, 0.1, pictures.shape)).astype(np.float32)


def _adam(layer: nn.Layer, learning_rate: float, decay: float) -> paddle.optimizer.Optimizer:
    weights = [weight for weight in layer.parameters() if weight.trainable]
    return paddle.optimizer.Adam(learning_rate, parameters=weights, weight_decay=paddle.regularizer.L2Decay(decay))


def _trained(net: nn.Layer, task: str) -> nn.Layer:
    """PaddleX names the checkpoint's key for each tensor. The file has linear layers transposed."""
    state = load_file(rapid_doc_resources() / f"PP-OCRv6_{task}_small.safetensors")
    for name, tensor in net.get_hf_state_dict().items():
        tensor.set_value(state[name].T.copy() if tensor.ndim == 2 else state[name])
    return net


def _seeded(layer: nn.Layer) -> nn.Layer:
    """Vectors keep their defaults, which are constants."""
    for name, tensor in layer.state_dict().items():
        if tensor.ndim > 1:
            numbers = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(tensor.shape, np.float32)
            inputs = len(numbers) if numbers.ndim == 2 else numbers[0].size
            tensor.set_value(numbers / np.float32(inputs**0.5))
    return layer
