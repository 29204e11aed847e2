"""Turns one vector space onto another (orthogonal Procrustes)."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from w2v.arrays import Array
from w2v.errors import UserError
from w2v.model import Model, unit_rows

ANCHORS = 20_000  # the commonest shared words; rare words' vectors are mostly noise


def align(model: Model, reference: Model, pairs: Iterable[tuple[str, str]] | None = None) -> Model:
    """`model`, rotated so that its words lie near their counterparts in `reference`.

    `pairs` are (word of model, word of reference), such as translations; by default each shared
    word is its own counterpart. Cosines, scores and predictions within the model do not change.
    """
    if model.vocabulary.lexicon.kind == "graph":
        raise UserError(
            "A rotation would change TransE's L1 distances, so graphs cannot be aligned."
        )
    if model.dim != reference.dim:
        raise UserError(
            f"Spaces of {model.dim} and {reference.dim} dimensions cannot be aligned. "
            "Train both with the same `dim`."
        )
    if pairs is None:
        theirs = reference.vocabulary.ids(model.words)
        ours = np.flatnonzero(theirs >= 0)[:ANCHORS]
        anchors = np.column_stack([ours, theirs[ours]])
    else:
        found = [(model.find(word), reference.find(other)) for word, other in pairs]
        anchors = np.array([pair for pair in found if None not in pair])
    if len(anchors) == 0:
        raise UserError(
            "The models have no pair of words to align on. Give `pairs` they both know."
        )
    source, target = model.vectors[anchors[:, 0]], reference.vectors[anchors[:, 1]]
    left, _, right = np.linalg.svd(unit_rows(source).T.astype(np.float64) @ unit_rows(target))
    return replace(model, weights=_rotated(model.weights, (left @ right).astype(np.float32)))


def _rotated(weights: dict[str, Array], rotation: Array) -> dict[str, Array]:
    """Whatever multiplies the inputs turns with them."""
    turned = {"inputs", "ngrams"} | (set() if "hidden" in weights else {"outputs"})
    rotated = {name: w @ rotation if name in turned else w for name, w in weights.items()}
    if "hidden" in weights:
        per_word = weights["hidden"].reshape(-1, len(rotation), weights["hidden"].shape[1])
        rotated["hidden"] = (rotation.T @ per_word).reshape(weights["hidden"].shape)
    return rotated
