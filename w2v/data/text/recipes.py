"""The settings that suit text. The manual's page on performance says how they were chosen."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from w2v import defaults
from w2v.data.vocabulary import Vocabulary

COMMON_WORDS = 10_000
NGRAM_SHARE = 0.72  # of a word's length: 5 letters in English, and 2 characters in Chinese


def quality_variant(values: Mapping[str, Any]) -> dict[str, Any]:
    """The part of `preset: quality` that holds at any size. A new `dim` would stop promotion."""
    architecture = values.get("architecture", "cbow")
    return {
        "architecture": architecture,
        "dim": 300,
        "subwords": architecture != "nnlm",
        "position_weights": architecture == "cbow",
    }


def quality_defaults(settings: Any, vocabulary: Vocabulary) -> dict[str, Any]:
    """The part that follows the corpus."""
    tokens = int(vocabulary.counts.sum())
    chosen: dict[str, Any] = {
        "window": 12,
        "negatives": 13,
        "epochs": max(2, round(0.75 * defaults.epochs(tokens))),
        "subsample": float(f"{0.3 * defaults.subsample(tokens):.1g}"),
    }
    if not (settings.min_n or settings.max_n):
        letters = np.mean(list(map(len, vocabulary.words[:COMMON_WORDS])))
        chosen["min_n"] = chosen["max_n"] = int(np.clip(round(NGRAM_SHARE * letters), 2, 5))
    return chosen


def plain_defaults(settings: Any, vocabulary: Vocabulary) -> dict[str, Any]:
    """Over many epochs, skip-gram gains from smaller steps and from more of the rare negatives."""
    if (settings.architecture, settings.objective) != ("skipgram", "negative_sampling"):
        return {}
    epochs = settings.epochs or defaults.epochs(int(vocabulary.counts.sum()))
    rate = min(0.05, max(0.025, 0.1 / math.sqrt(epochs)))
    # Rare negatives lengthen their output rows, which would dominate a plain sum.
    exponent = 0.75 if settings.vectors == "sum" else 0.5
    return {"noise_exponent": exponent, "learning_rate": round(rate, 3)}
