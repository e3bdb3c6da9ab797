"""Turns a text into a vector, with a tokenizer and ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

MOST_TOKENS = 192


class Network:
    def __init__(self, tokenizer: Path, graph: Path | bytes, *, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer)).compile()
        self._truncation = tokenizers.Truncation(MOST_TOKENS)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [declared.name for declared in self._session.get_inputs()]

    def vector(self, text: str) -> NDArray[np.float32]:
        """Return the mean of the graph's outputs. One text at a time: quantised, a batch's texts alter each other."""
        encoded = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        ids = np.array([encoded.ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        outputs = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        return np.asarray(outputs.mean(axis=0), dtype=np.float32)
