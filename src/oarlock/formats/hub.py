"""Fetches a model from the Hugging Face Hub, into huggingface_hub's own cache."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from oarlock.errors import ModelError, UnsupportedError
from oarlock.formats.files import OLD_GRAPH_NAMES, OLD_WEIGHTS_NAMES, PREPROCESSING_NAMES, WEIGHTS_SUFFIX

PREFIX = "hf:"

_NAME = re.compile(rf"{PREFIX}(?P<repository>[^/@]+/[^/@]+)(?P<folder>(/\w[^/@]*)*)/?(@(?P<revision>.+))?")
# Not *.json, which would bring every tokenizer and config.
_GRAPHS = ("inference.json", "model.json", "*.pdmodel", *OLD_GRAPH_NAMES)


def fetch_model(name: str) -> Path:
    """The local folder of `hf:OWNER/NAME[/FOLDER][@REVISION]`."""
    if not (parts := _NAME.fullmatch(name)):
        raise ModelError(f"{name} is not of the form {PREFIX}OWNER/NAME[/FOLDER][@REVISION]")
    folder = _download(parts, [*_GRAPHS, f"*{WEIGHTS_SUFFIX}", *OLD_WEIGHTS_NAMES, *PREPROCESSING_NAMES])
    weights = list(folder.glob(f"*{WEIGHTS_SUFFIX}"))
    if any(any(folder.glob(pattern)) for pattern in _GRAPHS):
        return folder
    if not weights:
        raise ModelError(f"{name} holds no Paddle inference model: it has no inference.json, .pdmodel or .pdiparams")
    # A PIR graph under a name of its own is known by its weights.
    return _download(parts, [f"{glob.escape(file.stem)}.json" for file in weights])


def _download(parts: re.Match[str], patterns: Iterable[str]) -> Path:
    name, folder = parts.string, f"{parts['folder']}/".removeprefix("/")
    try:
        from huggingface_hub import errors, snapshot_download
    except ImportError:
        raise UnsupportedError(f"{name} needs huggingface_hub: pip install 'oarlock[hub]'") from None
    try:
        snapshot = snapshot_download(
            parts["repository"],
            revision=parts["revision"],
            allow_patterns=[glob.escape(folder) + pattern for pattern in patterns],
            ignore_patterns=f"{glob.escape(folder)}*/*",
        )
    except errors.GatedRepoError:
        raise ModelError(f"{name} is gated; ask for access on its page, and run `hf auth login`") from None
    except errors.RepositoryNotFoundError:
        raise ModelError(f"{name}: there is no such repository; if it is private, run `hf auth login`") from None
    except errors.RevisionNotFoundError:
        raise ModelError(f"{name}: the repository has no such revision") from None
    except errors.LocalEntryNotFoundError as error:
        cause = _one_line(error.__cause__ or error)
        raise ModelError(f"{name} is not in the cache, and the Hub cannot be reached or refuses it: {cause}") from error
    except Exception as error:  # The library lets the errors of its HTTP client and of its transfers through.
        raise ModelError(f"cannot fetch {name}: {_one_line(error)}") from error
    return Path(snapshot, folder)


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())
