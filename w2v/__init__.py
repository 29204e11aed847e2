"""word2vec: train, load and query vectors of words, items and graphs."""

import importlib
from typing import TYPE_CHECKING, Any

from w2v.errors import UnknownWordError, UserError

if TYPE_CHECKING:
    from w2v.api import train
    from w2v.downsampling import DownsampledClassifier
    from w2v.embedder import Embedder
    from w2v.models.base import Model
    from w2v.models.loading import load
    from w2v.recalibration import recalibrate
    from w2v.vectors.alignment import align
    from w2v.vectors.shift import shift

__all__ = [
    "DownsampledClassifier",
    "Embedder",
    "Model",
    "UnknownWordError",
    "UserError",
    "align",
    "load",
    "recalibrate",
    "shift",
    "train",
]

# Imported on first use, so that a query does not wait for the training stack.
_HOMES = {
    "DownsampledClassifier": "downsampling",
    "Embedder": "embedder",
    "Model": "models.base",
    "align": "vectors.alignment",
    "load": "models.loading",
    "recalibrate": "recalibration",
    "shift": "vectors.shift",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'w2v' has no attribute {name!r}")
    return getattr(importlib.import_module(f"w2v.{_HOMES[name]}"), name)
