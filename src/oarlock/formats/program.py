"""Turns the bytes of a model's files into a program: a graph of Paddle operators, with its weights."""

from oarlock.errors import ModelError, OarlockError, UnsupportedError
from oarlock.formats.files import ModelFiles
from oarlock.formats.legacy import read_legacy
from oarlock.formats.pir import read_pir
from oarlock.formats.weights import attach_weights
from oarlock.ir import Graph

_LFS_POINTER = b"version https://git-lfs"


def read_program(files: ModelFiles, graph: bytes, weights: bytes | None) -> Graph:
    """`weights` is None where the file does not exist."""
    for path, content in ((files.graph, graph), (files.weights, weights)):
        if content is not None and content.startswith(_LFS_POINTER):
            raise ModelError(f"{path} is only a Git LFS pointer; fetch the file with `git lfs pull`")
    if not graph:
        raise ModelError(f"{files.graph} is empty")
    read = read_pir if files.graph.suffix == ".json" else read_legacy
    try:
        draft = read(graph, str(files.graph))
    except UnsupportedError as error:
        raise UnsupportedError(f"{files.graph}: {error}") from None
    except OarlockError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        # The readers follow the format; a file that departs from it trips them wherever it does.
        raise ModelError(f"{files.graph} is damaged: a part is missing or malformed ({error!r})") from error
    draft.finish()
    if weights is None and draft.parameters:
        raise ModelError(f"{files.weights} is missing; {files.graph.name} has {len(draft.parameters)} parameters")
    attach_weights(draft.parameters, weights or b"", str(files.weights))
    return draft.graph
