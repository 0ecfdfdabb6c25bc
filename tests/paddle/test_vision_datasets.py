"""Datasets of pictures, against real Paddle, and in folders as people keep them."""

import gzip
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from oarlock import paddle
from oarlock.errors import DataFileError, StateError, UnsupportedError
from oarlock.paddle.vision import datasets
from tests.paddle.programs import pictures
from tests.paddle.programs.running import kept_from_real_paddle


@pytest.fixture
def root(tmp_path):
    return pictures.write_folders(tmp_path / "pets")


@pytest.fixture(params=["pil", "cv2"])
def backend(request):
    if request.param == "cv2":
        pytest.importorskip("cv2")
    paddle.vision.set_image_backend(request.param)
    yield request.param
    paddle.vision.set_image_backend("pil")


def test_a_cluttered_folder_gives_what_real_paddle_reads_from_a_clean_one(root):
    for name in (".DS_Store", "cat/._a.bmp", ".ipynb_checkpoints/a.png", "cat/.thumbs/a.png", "__MACOSX/cat/a.png"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"\0\5\26\7")
    (root / "cat/old/up").symlink_to(root / "cat")
    _, (expected, _) = kept_from_real_paddle(pictures.picture_programs)
    np.testing.assert_equal(pictures.read_folders(paddle, root), expected)


def test_archives_give_real_paddles_samples(tmp_path):
    _, (_, expected) = kept_from_real_paddle(pictures.picture_programs)
    np.testing.assert_equal(pictures.read_archives(paddle, tmp_path), expected)


def test_each_back_end_has_its_order_of_channels(root, backend):
    pixels = pictures.noise(4, 8, 3)
    loaded = paddle.vision.image_load(root / "top.png")
    np.testing.assert_equal(np.array(loaded), pixels[..., ::-1] if backend == "cv2" else pixels)
    (only,) = datasets.ImageFolder(root, is_valid_file=lambda path: Path(path).stem == "top")
    np.testing.assert_equal(np.array(only[0]), pixels)


@pytest.mark.parametrize("length", [0, 7, 60])
def test_a_broken_picture_is_named(length, root, backend):
    (root / "Dog/0.png").write_bytes((root / "top.png").read_bytes()[:length])
    with pytest.raises(DataFileError, match=r"0\.png cannot be read as a picture"):
        datasets.DatasetFolder(root)[0]


def test_a_folder_without_samples_is_named(root):
    with pytest.raises(StateError, match=r"no samples under .*empty"):
        datasets.ImageFolder(root / "empty")
    with pytest.raises(FileNotFoundError, match="absent"):
        datasets.ImageFolder(root / "absent")


def test_a_damaged_or_mistaken_archive_is_named(tmp_path):
    images, labels = pictures.write_mnist(tmp_path)
    cifar = pictures.write_cifar(tmp_path / "10.tar.gz", ["data_batch_1"], b"labels")
    for kind, *files in (datasets.MNIST, labels, images), (datasets.Cifar100, cifar), (datasets.Cifar10, images):
        with pytest.raises(DataFileError, match=re.escape(files[0])):
            kind(*files)
    for kind, *files in (datasets.MNIST, images, labels), (datasets.Cifar10, cifar):
        Path(files[0]).write_bytes(Path(files[0]).read_bytes()[:-200])
        with pytest.raises(DataFileError, match=re.escape(files[0])):
            kind(*files)


def test_nothing_is_downloaded_but_paddles_downloads_are_found(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(UnsupportedError, match="downloads nothing: pass image_path"):
        datasets.MNIST(mode="test")
    images, labels = pictures.write_mnist(tmp_path)
    (kept := tmp_path / ".cache/paddle/dataset/mnist").mkdir(parents=True)
    shutil.copy(images, kept / "t10k-images-idx3-ubyte.gz")
    # Browsers unpack what they download, and keep its name.
    (kept / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.decompress(Path(labels).read_bytes()))
    np.testing.assert_equal(datasets.MNIST(mode="test").labels[:, 0], pictures.noise(100))
