import os
from pathlib import Path

import pytest

from session_recall.config import SemanticSettings
from session_recall.embeddings.graphs import MULTILINGUAL_MODEL


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """The hub's client. One folder keeps converted models for all the tests, and for their child processes."""
    client = pytest.importorskip("huggingface_hub", reason="the [semantic] extra is not installed")
    assets = str(tmp_path_factory.mktemp("assets"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ASSETS_CACHE", assets)
        patch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", assets)
        yield client


@pytest.fixture(scope="session")
def fetched(request, hub):
    cache = os.environ.get("HF_HUB_CACHE") or request.config.cache.mkdir("models")

    def folder_of(model, *names):
        try:
            files = [hub.hf_hub_download(model, name, cache_dir=cache) for name in ("tokenizer.json", *names)]
        except hub.errors.LocalEntryNotFoundError:
            pytest.skip("the model hub cannot be reached")
        return Path(files[0]).parent

    return folder_of


@pytest.fixture(scope="session")
def checkpoint_folder(fetched):
    return fetched(SemanticSettings().model, "config.json", "model.safetensors")


@pytest.fixture(scope="session")
def multilingual_folder(fetched):
    return fetched(MULTILINGUAL_MODEL, "config.json", "model.safetensors")


@pytest.fixture(scope="session")
def onnx_folder(fetched):
    return fetched("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
