"""The folder that keeps downloads and exports between runs."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


def cache_root() -> Path:
    root = Path(os.environ.get("OARLOCK_ZOO") or REPOSITORY / ".cache" / "zoo").resolve()
    root.mkdir(parents=True, exist_ok=True)
    return root


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """Return the cache's folder `name`. If it is missing, `fill` first writes its contents.

    The folder appears by one rename, so an interrupted or concurrent run never sees half of it.
    """
    folder = cache_root() / name
    if folder.is_dir():
        return folder
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        draft = Path(scratch) / name
        draft.mkdir()
        fill(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process finished first, with the same contents.
                raise
    return folder
