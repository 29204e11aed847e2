"""Rotates one vector space onto another (orthogonal Procrustes)."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from w2v.errors import UserError
from w2v.vectors.search import unit_rows
from w2v.vectors.vectors import Vectors

ANCHORS = 20_000  # the commonest shared words; rare words' vectors are mostly noise

Rotated = TypeVar("Rotated", bound=Vectors)


def align(
    model: Rotated, reference: Vectors, pairs: Iterable[tuple[str, str]] | None = None
) -> Rotated:
    """`model`, rotated so that its words lie near their counterparts in `reference`.

    `pairs` are (word of model, word of reference), such as translations; by default each shared
    word is its own counterpart. Cosines, scores and predictions within the model do not change.
    """
    if not model.can_rotate:
        raise UserError("A rotation would change this model's scores, so it cannot be aligned.")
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
    source, target = (np.nan_to_num(each, posinf=0, neginf=0) for each in (source, target))
    left, _, right = np.linalg.svd(unit_rows(source).T.astype(np.float64) @ unit_rows(target))
    return model.rotated((left @ right).astype(np.float32))
