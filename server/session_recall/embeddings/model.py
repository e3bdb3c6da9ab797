"""A small local sentence-embedding model. Needs the `semantic` extra."""

from importlib.util import find_spec
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from session_recall.config import SemanticSettings
from session_recall.embeddings.files import ModelError, model_file
from session_recall.text.boilerplate import without_boilerplate
from session_recall.text.passages import passage_ends

# Of a pasted file or log, only the start is embedded.
_MOST_PASSAGES = 24
_SCALE = 127


def why_unavailable(settings: SemanticSettings) -> str | None:
    if not settings.enabled:
        return "switched off by the setting semantic.enabled"
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        return "the [semantic] extra is not installed"
    return None


class Embedder:
    def __init__(self, model: str, *, threads: int, download: bool) -> None:
        from session_recall.embeddings.graphs import graph_of
        from session_recall.embeddings.network import Network

        try:
            tokenizer = model_file(model, ["tokenizer.json"], download=download)
            graph = graph_of(model, tokenizer, download=download)
            self._network = Network(tokenizer, graph.path, threads=threads)
        except ModelError:
            raise
        except Exception as error:  # several libraries, whose errors share no base
            raise ModelError(
                f"cannot load the model {model}: {str(error).strip().splitlines()[0]}"
            ) from error
        self.digest = graph.digest
        """Tells apart two models that have had one name."""

    def embed(self, text: str) -> NDArray[np.float32]:
        """Return a unit vector."""
        vector = self._network.vector(text)
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)

    def encode(self, text: str) -> tuple[bytes, bytes]:
        """Return a message's passages at a bit a dimension, and at a byte. Only their directions are kept."""
        text = without_boilerplate(text)
        bounds = pairwise([0, *passage_ends(text)[:_MOST_PASSAGES]])
        vectors = np.array([self.embed(text[start:end]) for start, end in bounds])
        scaled = vectors * (_SCALE / np.abs(vectors).max(axis=1, keepdims=True))
        return np.packbits(vectors > 0, axis=1).tobytes(), np.round(scaled).astype(np.int8).tobytes()
