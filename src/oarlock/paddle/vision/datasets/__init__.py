"""Pictures in folders, and well-known collections from local files. Nothing is downloaded."""

from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.vision.datasets.archives import MNIST, Cifar10, Cifar100, FashionMNIST
from oarlock.paddle.vision.datasets.folder import DatasetFolder, ImageFolder

export_definitions(globals())
