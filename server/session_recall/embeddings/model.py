"""A small local sentence-embedding model, run by ONNX Runtime. Needs the `semantic` extra."""

import hashlib
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from session_recall.config import SemanticSettings
from session_recall.errors import RecallError
from session_recall.text.passages import passage_ends

# Of a pasted file or log, only the start is embedded.
_MOST_PASSAGES = 24
_MOST_TOKENS = 192
_WEIGHT_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_SCALE = 127


class ModelError(RecallError):
    """The embedding model cannot be loaded."""


def why_unavailable(settings: SemanticSettings) -> str | None:
    if not settings.enabled:
        return "switched off by the setting semantic.enabled"
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        return "the [semantic] extra is not installed"
    return None


def _file(model: str, names: Sequence[str], *, download: bool) -> str:
    if (folder := Path(model).expanduser()).is_dir():
        if found := next((folder / name for name in names if (folder / name).is_file()), None):
            return str(found)
        raise ModelError(f"the model folder {folder} has no {names[0]}")
    if folder.is_absolute() or model.startswith("."):
        raise ModelError(f"the model folder {folder} does not exist")
    import huggingface_hub

    for name in names:
        if isinstance(cached := huggingface_hub.try_to_load_from_cache(model, name), str):
            return cached
    if not download:
        raise ModelError(f"the model {model} is not downloaded yet; `session-recall sync` fetches it")
    for name in names:
        try:
            return str(huggingface_hub.hf_hub_download(model, name))
        except huggingface_hub.errors.RemoteEntryNotFoundError:
            continue
    raise ModelError(f"the model {model} has no {names[0]}")


class Embedder:
    def __init__(self, model: str, *, threads: int, download: bool) -> None:
        import onnxruntime
        import tokenizers

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(
                _file(model, ["tokenizer.json"], download=download)
            ).compile()
            weights = _file(model, _WEIGHT_FILES, download=download)
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            with Path(weights).open("rb") as file:
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()
                """Tells apart two models that have had one name."""
        except ModelError:
            raise
        except Exception as error:  # three libraries, whose errors share no base
            raise ModelError(
                f"cannot load the model {model}: {str(error).strip().splitlines()[0]}"
            ) from error
        self._truncation = tokenizers.Truncation(_MOST_TOKENS)
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def embed(self, text: str) -> NDArray[np.float32]:
        """A unit vector. One text at a time: in a quantised model, a batch's texts alter each other's result."""
        encoded = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        ids = np.array([encoded.ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0].mean(axis=0)
        return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)

    def encode(self, text: str) -> tuple[bytes, bytes]:
        """Return a message's passages at a bit a dimension, and at a byte. Only their directions are kept."""
        bounds = pairwise([0, *passage_ends(text)[:_MOST_PASSAGES]])
        vectors = np.array([self.embed(text[start:end]) for start, end in bounds])
        scaled = vectors * (_SCALE / np.abs(vectors).max(axis=1, keepdims=True))
        return np.packbits(vectors > 0, axis=1).tobytes(), np.round(scaled).astype(np.int8).tobytes()
