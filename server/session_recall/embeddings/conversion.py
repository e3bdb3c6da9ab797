"""Makes an ONNX graph of a model that comes as a checkpoint."""

from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from session_recall.embeddings.files import ModelError
from session_recall.embeddings.modernbert import Encoder, Shape
from session_recall.embeddings.network import MOST_TOKENS, Network

# The default model gives unrelated texts a cosine of 0.7. What these have in common is taken from every vector,
# so that the ranking's weights and thresholds hold, and the sign of each dimension says something.
_UNRELATED = (
    "What time does the last train leave on Sundays?",
    "Fry the onions until they are soft, then add the rice and the stock.",
    "The function returns early when the list is empty.",
    "I can't sleep well lately, and my back aches.",
    "Thanks, that works now.",
    "mortgage interest rates",
    "The treaty ended a war that had lasted thirty years.",
    "Why does the build fail after the upgrade?",
    "She scored twice in the second half, and the visitors never recovered.",
    "Here are three ways to keep a houseplant alive through the winter.",
    "Write a short poem for my sister's birthday.",
    "Light from distant galaxies is stretched as the universe expands.",
    "rename column in spreadsheet",
    "We agreed to move the meeting and send the contract to the lawyer first.",
    "The film is slow, but its music is wonderful.",
    "I changed the settings page, and all the tests pass.",
)


def converted(model: str, tokenizer: Path, config: Path, weights: Path) -> bytes:
    """Return the graph of a model whose vector for a text is that of its first token."""
    try:
        shape = msgspec.json.decode(config.read_bytes(), type=Shape)
    except msgspec.DecodeError as error:
        raise ModelError(
            f"the model {model} has no ONNX file, and is not a ModernBERT that can be converted ({error})"
        ) from error
    with safe_open(weights, "numpy") as checkpoint:
        encoder = Encoder(shape, checkpoint.get_tensor, MOST_TOKENS)
    encoder.subtract(_in_common(Network(tokenizer, encoder.serialised(), threads=1)))
    return encoder.serialised()


def _in_common(network: Network) -> NDArray[np.float32]:
    return np.asarray(np.mean([network.vector(text) for text in _UNRELATED], axis=0), dtype=np.float32)
