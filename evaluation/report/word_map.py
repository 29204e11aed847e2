"""A labelled 2-D map of common words, and the data behind the page's neighbour search."""

import base64
from typing import Any, NamedTuple

import numpy as np

from w2v.models.base import Model
from w2v.vectors.search import unit_rows

WIDTH, HEIGHT = 1060, 620
MAPPED = 300
SKIPPED = 60  # the very commonest words of a text say little
LETTER_WIDTH, LINE_HEIGHT = 6.4, 12
SEARCHABLE_CELLS = 1_000_000


class Point(NamedTuple):
    text: str
    x: float
    y: float
    labelled: bool


def word_map(model: Model) -> list[Point]:
    from sklearn.manifold import TSNE

    is_large_text = not model.kind.opaque and len(model.words) > 2 * MAPPED
    chosen = slice(SKIPPED * is_large_text, SKIPPED * is_large_text + MAPPED)
    words, vectors = model.words[chosen], unit_rows(model.vectors[chosen])
    if len(words) < 5 or model.dim < 2:
        return []
    places = TSNE(perplexity=min(15, len(words) / 3), max_iter=500, random_state=0).fit_transform(
        vectors
    )
    places = (places - places.min(0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    points: list[Point] = []
    for word, (x, y) in zip(words, places * (WIDTH - 160, HEIGHT - 30) + (10, 15), strict=True):
        text = (model.label(word) or word)[:22]
        crowded = any(
            p.labelled
            and abs(p.y - y) < LINE_HEIGHT
            and -LETTER_WIDTH * len(text) - 6 < x - p.x < LETTER_WIDTH * len(p.text) + 6
            for p in points
        )
        points.append(Point(text, round(float(x), 1), round(float(y), 1), not crowded))
    return points


def search_data(model: Model) -> dict[str, Any]:
    """The commonest words, with one byte for each number of their vectors."""
    words = model.words[: max(100, SEARCHABLE_CELLS // max(model.dim, 50))]
    vectors = model.vectors[: len(words)]
    scaled = 127 * vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
    return {
        "words": words,
        "labels": [model.label(word) or "" for word in words],
        "dim": model.dim,
        "vectors": base64.b64encode(scaled.round().astype(np.int8).tobytes()).decode(),
        "example": words[min(SKIPPED * 3, len(words) // 3)],
    }
