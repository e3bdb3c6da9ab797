"""Finds a model's ONNX graph. One that comes as a checkpoint is converted once, and kept beside the hub's cache."""

import hashlib
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from session_recall.config import SemanticSettings
from session_recall.embeddings.files import ModelError, model_file

_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_CHECKPOINT = "model.safetensors"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
# A text's vector is its first token's in these, so an ONNX file of theirs would be read wrongly.
_CONVERTED_MODELS = (SemanticSettings().model, MULTILINGUAL_MODEL)
# Raise this when a checkpoint converts to another graph. Archives then embed their messages again.
_CONVERSION_VERSION = 1


class Graph(NamedTuple):
    path: Path
    digest: str

    @classmethod
    def at(cls, path: Path) -> "Graph":
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())


def graph_of(model: str, tokenizer: Path, *, download: bool) -> Graph:
    is_known = model in _CONVERTED_MODELS
    if is_known and not all(map(find_spec, ("onnx", "safetensors"))):
        raise ModelError("the [semantic] extra is out of date: install session-recall with it again")
    weights = model_file(model, [_CHECKPOINT] if is_known else [*_GRAPHS, _CHECKPOINT], download=download)
    if weights.name != _CHECKPOINT:
        return Graph.at(weights)
    from huggingface_hub.constants import HF_ASSETS_CACHE

    status = weights.stat()
    folder = Path(HF_ASSETS_CACHE, "session-recall", _name_for(model))
    source = _name_for(weights.resolve(), status.st_size, status.st_mtime_ns, _CONVERSION_VERSION)
    if kept := _kept(folder, source):
        return kept
    config = model_file(model, ["config.json"], download=download)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if kept := _kept(folder, source):  # Another process has just made it.
            return kept
        from session_recall.embeddings.conversion import converted

        return _keep(folder, source, converted(model, tokenizer, config, weights))


def _name_for(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _kept(folder: Path, source: str) -> Graph | None:
    """A file's name has its digest, so that one that was cut short is passed over."""
    graphs = map(Graph.at, folder.glob(f"{source}-*.onnx"))
    return next((graph for graph in graphs if graph.path.stem.endswith(graph.digest)), None)


def _keep(folder: Path, source: str, content: bytes) -> Graph:
    for outdated in folder.glob("*.onnx"):
        outdated.unlink()
    digest = hashlib.sha256(content).hexdigest()
    path = folder / f"{source}-{digest}.onnx"
    path.write_bytes(content)
    return Graph(path, digest)
