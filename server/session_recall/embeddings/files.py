"""Finds a model's files: in a folder, or on the Hugging Face hub and in its cache."""

import logging
from collections.abc import Sequence
from pathlib import Path

from session_recall.errors import RecallError


class ModelError(RecallError):
    """The embedding model cannot be loaded."""


def model_file(model: str, names: Sequence[str], *, download: bool) -> Path:
    """Return the first of these files that the model has."""
    if (folder := Path(model).expanduser()).is_dir():
        if found := next((folder / name for name in names if (folder / name).is_file()), None):
            return found
        raise ModelError(f"the model folder {folder} has no {' or '.join(names)}")
    if folder.is_file():
        raise ModelError(f"{folder} is a file; name the model's folder")
    if folder.is_absolute() or model.startswith("."):
        raise ModelError(f"the model folder {folder} does not exist")
    import huggingface_hub

    for name in names:
        if isinstance(cached := huggingface_hub.try_to_load_from_cache(model, name), str):
            return Path(cached)
    if not download:
        raise ModelError(f"the model {model} is not downloaded yet; `session-recall sync` fetches it")
    for name in names:
        logging.getLogger(__name__).info("Fetching %s of the model %s.", name, model)
        try:
            return Path(huggingface_hub.hf_hub_download(model, name))
        except huggingface_hub.errors.RemoteEntryNotFoundError:
            continue
    raise ModelError(f"the model {model} has no {' or '.join(names)}")
