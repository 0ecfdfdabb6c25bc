"""A whole detector in the manner of PicoDet and PP-YOLOE, from the image to the boxes."""

import numpy as np

from tests.operators.case import case, floats
from tests.operators.cases.detection import multiclass_nms

CLASSES, BINS, WIDTH = 5, 8, 8
# A blank image has no detections.
IMAGES = floats((1, 3, 64, 96), (2, 3, 40, 32), (1, 3, 32, 32), (1, 3, 64, 96), (3, 3, 48, 56), low=-1, high=1)
IMAGES[2] *= 0
IMAGES[4][1] *= 0


def convolve(p, x, outputs, side=3, stride=1):
    bound = (6 / (x.shape[1] * side * side)) ** 0.5
    weight = p.weight(outputs, x.shape[1], side, side, low=-bound, high=bound)
    return p.F.conv2d(x, weight, stride=stride, padding=side // 2)


def level(p, features, stride):
    """Each side's distance from the centre of a cell is the mean of a distribution over bins."""
    scores = p.sigmoid(convolve(p, features, CLASSES, 1) - 1).flatten(2)
    logits = convolve(p, features, 4 * BINS, 1).flatten(2).transpose([0, 2, 1]).reshape([0, 0, 4, BINS])
    distances = p.matmul(p.F.softmax(logits), p.assign(np.arange(BINS, dtype=np.float32)))
    size = p.shape(features)
    rows, columns = p.meshgrid(*(p.arange(size[axis]).astype("float32") + 0.5 for axis in (2, 3)))
    centres = p.stack([columns, rows], -1).reshape([1, -1, 2])
    before, after = p.split(distances, 2, -1)
    return p.concat([centres - before, centres + after], -1) * stride, scores


@case(image=IMAGES, scale_factor=floats(*[(len(image), 2) for image in IMAGES], low=0.5, high=2))
def detector(p, image, scale_factor):
    features, levels = image, []
    for stride in (2, 4, 8):
        features = p.F.relu(convolve(p, features, WIDTH, stride=2))
        if stride > 2:
            levels.append(level(p, features, stride))
    boxes, scores = zip(*levels, strict=True)
    down, across = p.split(scale_factor, 2, -1)
    boxes = p.concat(boxes, 1) / p.concat([across, down, across, down], -1).reshape([-1, 1, 4])
    found, _, counts = multiclass_nms(p, boxes, p.concat(scores, 2), score_threshold=0.4, nms_top_k=100, keep_top_k=60)
    return [found, counts]
