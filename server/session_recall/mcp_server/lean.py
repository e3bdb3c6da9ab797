"""Keeps a server small, since every client starts its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel


@contextmanager
def models_built_on_use() -> Iterator[None]:
    """Have the models that are defined meanwhile built when first used. A server uses few of the SDK's hundreds."""
    before = BaseModel.model_config
    BaseModel.model_config = {**before, "defer_build": True}
    try:
        yield
    finally:
        BaseModel.model_config = before
