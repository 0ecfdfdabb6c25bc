"""ResNet-18 as plain Paddle code, with its parameters named as in timm's checkpoints."""

import paddle
from paddle import nn
from paddle.nn import functional


def convolution(inputs: int, outputs: int, window: int, stride: int = 1) -> nn.Layer:
    return nn.Conv2D(inputs, outputs, window, stride, padding=window // 2, bias_attr=False)


class Block(nn.Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = convolution(inputs, outputs, 3, stride), nn.BatchNorm2D(outputs)
        self.conv2, self.bn2 = convolution(outputs, outputs, 3), nn.BatchNorm2D(outputs)
        projection = [convolution(inputs, outputs, 1, stride), nn.BatchNorm2D(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*projection)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        inner = functional.relu(self.bn1(self.conv1(x)))
        return functional.relu(self.bn2(self.conv2(inner)) + self.downsample(x))


class ResNet18(nn.Layer):
    """Normalised images [batch, 3, height, width] to the logits of ImageNet's 1,000 classes."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(3, 64, 7, 2), nn.BatchNorm2D(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256), Block(256, 256))
        self.layer4 = nn.Sequential(Block(256, 512), Block(512, 512))
        self.fc = nn.Linear(512, 1000)

    def forward(self, image: paddle.Tensor) -> paddle.Tensor:
        x = functional.max_pool2d(functional.relu(self.bn1(self.conv1(image))), 3, 2, padding=1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(functional.adaptive_avg_pool2d(x, 1).flatten(1))
