"""A model that comes as a checkpoint is converted, once, to a graph that gives the model's own vectors."""

import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pytest

pytest.importorskip("onnx", reason="the [semantic] extra is not installed")

from safetensors import safe_open

from session_recall.config import SemanticSettings
from session_recall.embeddings.files import ModelError
from session_recall.embeddings.graphs import MULTILINGUAL_MODEL, graph_of
from session_recall.embeddings.model import Embedder
from session_recall.embeddings.modernbert import Encoder, Shape
from session_recall.embeddings.network import MOST_TOKENS, Network

THINGS = "log cache queue index socket timer branch lock config backup router kettle fridge boiler garden"
# The signs of the vectors that the `transformers` library gives, unquantised. The second text outruns a window.
STEPS = " ".join(
    f"Step {n}: check the {thing} and note what it says." for n, thing in enumerate(THINGS.split())
)
SIGNS = {
    "checkpoint_folder": {
        "Why is my sourdough so dense?": (
            "d936d40f9f59565cdbade4b3bcdab47adcad450597c20d8f14f7073032203aecff7ea6987e223ece770d40b2396eda75"
        ),
        STEPS: "98e61d441d74763a90fd35598e1fb4fa4e50f56da06a45ea7d7b0cc6d02827f66d6e84c3f233d27edf2e43e2736c7ab0",
    },
    "multilingual_folder": {
        "Warum ist mein Sauerteig so fest? 连接池": (
            "6e4eb0efac54a142e5600f0c0d874e6d54693459b91eb24e1331bed9fd28a333ecf727358871adee726e6416cb8b7f0a"
        ),
        STEPS: "6234926f0c71e3e4e5373a39178eed27cb231dbd89383be836033dc8acc8b033f6a53536c6627bce33a41a944bccf3af",
    },
}


class Unquantised(Encoder):
    """Rounding would hide a wrong window or angle."""

    def _linear(self, state, matrix):
        return self._node("MatMul", state, matrix.astype(np.float32).T)


@pytest.fixture
def graphs(hub, tmp_path, monkeypatch):
    """Lists the converted graphs, each with the time that it was written."""
    monkeypatch.setattr(hub.constants, "HF_ASSETS_CACHE", str(assets := tmp_path / "assets"))
    return lambda: {file: file.stat().st_mtime_ns for file in assets.rglob("*.onnx")}


def loaded(folder):
    return Embedder(str(folder), threads=1, download=False)


@pytest.mark.parametrize(
    ("model", "encoder", "most_flipped"),
    [
        ("checkpoint_folder", Unquantised, 7),
        ("checkpoint_folder", Encoder, 32),
        ("multilingual_folder", Unquantised, 7),
        ("multilingual_folder", Encoder, 48),
    ],
)
def test_the_graph_gives_the_checkpoints_vectors(request, model, encoder, most_flipped):
    checkpoint_folder = request.getfixturevalue(model)
    shape = msgspec.json.decode((checkpoint_folder / "config.json").read_bytes(), type=Shape)
    with safe_open(checkpoint_folder / "model.safetensors", "numpy") as checkpoint:
        graph = encoder(shape, checkpoint.get_tensor, MOST_TOKENS).serialised()
    network = Network(checkpoint_folder / "tokenizer.json", graph, threads=1)
    for text, signs in SIGNS[model].items():
        expected = np.unpackbits(np.frombuffer(bytes.fromhex(signs), np.uint8))
        assert ((network.vector(text) > 0) != expected).sum() <= most_flipped


@pytest.mark.parametrize("text", ["", "?", "连接池 " * 500, "word " * 5_000])
def test_any_text_gives_a_unit_vector(checkpoint_folder, text):
    assert np.linalg.norm(loaded(checkpoint_folder).embed(text)) == pytest.approx(1)


@pytest.mark.parametrize("mishap", [Path.unlink, partial(os.truncate, length=1_000)], ids=["lost", "cut"])
def test_a_graph_is_kept_and_after_a_mishap_is_made_the_same_again(checkpoint_folder, graphs, mishap):
    digest, first = loaded(checkpoint_folder).digest, graphs()
    assert (loaded(checkpoint_folder).digest, graphs()) == (digest, first)
    for file in first:
        mishap(file)
    assert (loaded(checkpoint_folder).digest, graphs().keys()) == (digest, first.keys())


def test_a_changed_checkpoint_replaces_its_graph(checkpoint_folder, graphs, tmp_path):
    folder = shutil.copytree(checkpoint_folder, tmp_path / "model")
    loaded(folder)
    (first,) = graphs()
    os.utime(folder / "model.safetensors", (0, 0))
    loaded(folder)
    (second,) = graphs()
    assert second != first


def test_the_multilingual_models_own_onnx_file_is_passed_over(multilingual_folder, hub, graphs, monkeypatch):
    files = {file.name: str(file) for file in multilingual_folder.iterdir()} | {"onnx/model.onnx": __file__}
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda _, name: files.get(name))
    assert [graph_of(MULTILINGUAL_MODEL, Path(files["tokenizer.json"]), download=False).path] == [*graphs()]


def test_an_extra_of_an_earlier_release_is_named_before_any_download(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(ModelError, match="extra is out of date"):
        graph_of(SemanticSettings().model, tmp_path, download=False)


@pytest.mark.parametrize(
    "change", [{"model_type": "bert"}, {"hidden_activation": "relu"}, {"mlp_bias": True}]
)
def test_another_kind_of_checkpoint_is_refused_with_the_cause(checkpoint_folder, tmp_path, change):
    config = json.loads((checkpoint_folder / "config.json").read_bytes())
    (tmp_path / "config.json").write_text(json.dumps(config | change))
    for name in ("tokenizer.json", "model.safetensors"):
        (tmp_path / name).touch()
    with pytest.raises(ModelError, match=f"has no ONNX file.*{next(iter(change))}"):
        loaded(tmp_path)
