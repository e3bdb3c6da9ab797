"""A small local sentence-embedding model. Needs the `semantic` extra."""

import hashlib
import os
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from session_recall.config import SemanticSettings
from session_recall.drafts import put_in_place
from session_recall.embeddings.files import ModelError, model_file
from session_recall.text.passages import passage_ends

# Of a pasted file or log, only the start is embedded.
_MOST_PASSAGES = 24
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_CHECKPOINT = "model.safetensors"
# Raise this when a checkpoint converts to another graph. Archives then embed their messages again.
_CONVERSION_VERSION = 1
_SCALE = 127


def why_unavailable(settings: SemanticSettings) -> str | None:
    if not settings.enabled:
        return "switched off by the setting semantic.enabled"
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        return "the [semantic] extra is not installed"
    return None


def _graph(model: str, tokenizer: Path, *, download: bool) -> Path:
    """Return the model's ONNX file. A checkpoint is converted once, and kept beside the hub's cache."""
    names = (_CHECKPOINT,) if model == SemanticSettings().model else (*_GRAPHS, _CHECKPOINT)
    if (weights := model_file(model, names, download=download)).name != _CHECKPOINT:
        return weights
    from huggingface_hub.constants import HF_ASSETS_CACHE

    status = weights.stat()
    identity = repr((str(weights.resolve()), status.st_size, status.st_mtime_ns, _CONVERSION_VERSION))
    graph = Path(
        HF_ASSETS_CACHE, "session-recall", f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.onnx"
    )
    if not graph.exists():
        from session_recall.embeddings.conversion import converted

        config = model_file(model, ["config.json"], download=download)
        graph.parent.mkdir(parents=True, exist_ok=True)
        draft = graph.with_suffix(f".{os.getpid()}")
        draft.write_bytes(converted(model, tokenizer, config, weights))
        put_in_place(draft, graph)
    return graph


class Embedder:
    def __init__(self, model: str, *, threads: int, download: bool) -> None:
        from session_recall.embeddings.network import Network

        try:
            tokenizer = model_file(model, ["tokenizer.json"], download=download)
            graph = _graph(model, tokenizer, download=download)
            self._network = Network(tokenizer, graph, threads=threads)
            with graph.open("rb") as file:
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()
                """Tells apart two models that have had one name."""
        except ModelError:
            raise
        except Exception as error:  # several libraries, whose errors share no base
            raise ModelError(
                f"cannot load the model {model}: {str(error).strip().splitlines()[0]}"
            ) from error

    def embed(self, text: str) -> NDArray[np.float32]:
        """Return a unit vector."""
        vector = self._network.vector(text)
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)

    def encode(self, text: str) -> tuple[bytes, bytes]:
        """Return a message's passages at a bit a dimension, and at a byte. Only their directions are kept."""
        bounds = pairwise([0, *passage_ends(text)[:_MOST_PASSAGES]])
        vectors = np.array([self.embed(text[start:end]) for start, end in bounds])
        scaled = vectors * (_SCALE / np.abs(vectors).max(axis=1, keepdims=True))
        return np.packbits(vectors > 0, axis=1).tobytes(), np.round(scaled).astype(np.int8).tobytes()
