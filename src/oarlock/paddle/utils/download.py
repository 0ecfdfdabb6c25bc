"""Finds the files that Paddle would download. Oarlock itself uses no network."""

import hashlib
import tarfile
import zipfile
from pathlib import Path

from oarlock.errors import ModelError, UnsupportedError

__all__ = ["get_path_from_url", "get_weights_path_from_url"]


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    return get_path_from_url(url, str(Path.home() / ".cache" / "paddle" / "hapi" / "weights"), md5sum)


def get_path_from_url(url: str, root_dir: str, md5sum: str | None = None, *, decompress: bool = True) -> str:
    path = Path(root_dir, url.rpartition("/")[2])
    if not path.is_file():
        raise UnsupportedError(f"Oarlock downloads nothing; save {url} as {path}")
    if md5sum is not None and hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() != md5sum:
        raise ModelError(f"{path} does not have the MD5 sum {md5sum}; fetch it again from {url}")
    if decompress and (tarfile.is_tarfile(path) or zipfile.is_zipfile(path)):
        raise UnsupportedError(f"{path} is an archive, which Oarlock does not unpack")
    return str(path)
