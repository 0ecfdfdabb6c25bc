"""Writes small datasets, and reads them."""

import gzip
import io
import os
import pickle
import struct
import tarfile

import numpy as np
from PIL import Image

NAMES = ("cat/b.PNG", "cat/a.bmp", "cat/old/z.png", "cat/old-2/a.png", "cat/old/x/y.png", "Dog/猫 1.JPG", "top.png")


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def write_folders(root):
    for number, name in enumerate(NAMES):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise(4, 2 + number, 3)).convert(("RGBA", "L", "P", *["RGB"] * 4)[number]).save(root / name)
    (root / "empty").mkdir()
    (root / "cat/notes.txt").write_text("not a picture")
    return root


def write_mnist(folder):
    (folder / "images.gz").write_bytes(gzip.compress(struct.pack(">4I", 2051, 100, 28, 28) + noise(100, 784).tobytes()))
    (folder / "labels.gz").write_bytes(gzip.compress(struct.pack(">2I", 2049, 100) + noise(100).tobytes()))
    return str(folder / "images.gz"), str(folder / "labels.gz")


class Python2Pickler(pickle._Pickler):
    """CIFAR was published from Python 2, which had one type for bytes and text."""

    def save(self, item, *options):
        if not isinstance(item, bytes | str):
            return super().save(item, *options)
        content = os.fsencode(item)
        return self.write(pickle.BINSTRING + struct.pack("<i", len(content)) + content)


def write_cifar(path, names, labels):
    with tarfile.open(path, "w:gz") as archive:
        for count, name in enumerate(names, 1):
            Python2Pickler(stream := io.BytesIO(), 2).dump({b"data": noise(count, 3072), labels: noise(count).tolist()})
            content = stream.getvalue()
            member = tarfile.TarInfo(f"cifar/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return str(path)


def contents(dataset):
    samples = [dataset[index] for index in range(len(dataset))]
    return [[(type(x).__name__, np.array(x).dtype.name, np.shape(x), np.array(x)) for x in one] for one in samples]


def read_folders(paddle, root):
    datasets = paddle.vision.datasets
    classed, flat = datasets.DatasetFolder(str(root)), datasets.ImageFolder(str(root), transform=np.flipud)
    texts = datasets.DatasetFolder(str(root), os.path.getsize, (".TXT",))
    return classed.class_to_idx, classed.targets, [contents(dataset) for dataset in (classed, flat, texts)]


def read_archives(paddle, folder):
    datasets, mnist = paddle.vision.datasets, write_mnist(folder)
    ten = write_cifar(folder / "10.tar.gz", ("data_batch_2", "test_batch", "data_batch_1"), b"labels")
    hundred = write_cifar(folder / "100.tar.gz", ("train", "test"), b"fine_labels")
    return [
        contents(kind(*files, mode=mode, backend=backend))[-4:]
        for kind, *files in ((datasets.FashionMNIST, *mnist), (datasets.Cifar10, ten), (datasets.Cifar100, hundred))
        for mode, backend in (("train", "pil"), ("test", "cv2"))
    ]


def picture_programs(paddle, folder):
    return read_folders(paddle, write_folders(folder / "pets")), read_archives(paddle, folder)
