"""A model that comes as a checkpoint is converted, once, to a graph that gives the model's own vectors."""

import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest

pytest.importorskip("onnx", reason="the [semantic] extra is not installed")

from safetensors import safe_open

from session_recall.embeddings.files import ModelError
from session_recall.embeddings.model import Embedder
from session_recall.embeddings.modernbert import Encoder, Shape
from session_recall.embeddings.network import MOST_TOKENS, Network

THINGS = "log cache queue index socket timer branch lock config backup router kettle fridge boiler garden"
# The signs of the vectors that the `transformers` library gives, unquantised. The second text outruns a window.
SIGNS = {
    "Why is my sourdough so dense?": (
        "d936d40f9f59565cdbade4b3bcdab47adcad450597c20d8f14f7073032203aecff7ea6987e223ece770d40b2396eda75"
    ),
    " ".join(
        f"Step {n}: check the {thing} and note what it says." for n, thing in enumerate(THINGS.split())
    ): ("98e61d441d74763a90fd35598e1fb4fa4e50f56da06a45ea7d7b0cc6d02827f66d6e84c3f233d27edf2e43e2736c7ab0"),
}


class Unquantised(Encoder):
    """Rounding would hide a wrong window or angle."""

    def _linear(self, state, matrix):
        return self._node("MatMul", state, matrix.astype(np.float32).T)


def loaded(folder):
    return Embedder(str(folder), threads=1, download=False)


@pytest.mark.parametrize(("encoder", "most_flipped"), [(Unquantised, 7), (Encoder, 32)])
def test_the_graph_gives_the_checkpoints_vectors(checkpoint_folder, encoder, most_flipped):
    shape = msgspec.json.decode((checkpoint_folder / "config.json").read_bytes(), type=Shape)
    with safe_open(checkpoint_folder / "model.safetensors", "numpy") as checkpoint:
        graph = encoder(shape, checkpoint.get_tensor, MOST_TOKENS).serialised()
    network = Network(checkpoint_folder / "tokenizer.json", graph, threads=1)
    for text, signs in SIGNS.items():
        expected = np.unpackbits(np.frombuffer(bytes.fromhex(signs), np.uint8))
        assert ((network.vector(text) > 0) != expected).sum() <= most_flipped


@pytest.mark.parametrize("text", ["", "?", "连接池 " * 500, "word " * 5_000])
def test_any_text_gives_a_unit_vector(checkpoint_folder, text):
    assert np.linalg.norm(loaded(checkpoint_folder).embed(text)) == pytest.approx(1)


def test_a_graph_is_kept_and_if_lost_is_made_the_same_again(checkpoint_folder, hub):
    def graphs():
        return {file: file.stat().st_mtime_ns for file in Path(hub.constants.HF_ASSETS_CACHE).rglob("*.onnx")}

    digest, first = loaded(checkpoint_folder).digest, graphs()
    assert (loaded(checkpoint_folder).digest, graphs()) == (digest, first)
    shutil.rmtree(hub.constants.HF_ASSETS_CACHE)
    assert (loaded(checkpoint_folder).digest, graphs().keys()) == (digest, first.keys())


@pytest.mark.parametrize(
    "change", [{"model_type": "bert"}, {"hidden_activation": "silu"}, {"mlp_bias": True}]
)
def test_another_kind_of_checkpoint_is_refused_with_the_cause(checkpoint_folder, tmp_path, change):
    config = json.loads((checkpoint_folder / "config.json").read_bytes())
    (tmp_path / "config.json").write_text(json.dumps(config | change))
    for name in ("tokenizer.json", "model.safetensors"):
        (tmp_path / name).touch()
    with pytest.raises(ModelError, match=f"has no ONNX file.*{next(iter(change))}"):
        loaded(tmp_path)
