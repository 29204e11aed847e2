"""Rotates one vector space onto another (orthogonal Procrustes)."""

import logging
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from w2v.arrays import Array
from w2v.errors import UserError
from w2v.vectors.search import unit_rows
from w2v.vectors.vectors import Alignment, Vectors

ANCHORS = 20_000  # the commonest shared words; rare words' vectors are mostly noise

log = logging.getLogger(__name__)

Rotated = TypeVar("Rotated", bound=Vectors)


def align(
    model: Rotated, reference: Vectors, pairs: Iterable[tuple[str, str]] | None = None
) -> Rotated:
    """`model`, rotated so that its words lie near their counterparts in `reference`.

    `pairs` are (word of model, word of reference), such as translations; by default each shared
    word is its own counterpart. Cosines, scores and predictions within the model do not change.
    The result's `alignment` says how well it fits.
    """
    if not model.can_rotate:
        raise UserError("A rotation would change this model's scores, so it cannot be aligned.")
    if model.dim != reference.dim:
        raise UserError(
            f"Spaces of {model.dim} and {reference.dim} dimensions cannot be aligned. "
            "Train both with the same `dim`."
        )
    if pairs is None:
        anchors, given = shared_rows(model, reference)[:ANCHORS], 0
    else:
        found = [(model.find(word), reference.find(other)) for word, other in pairs]
        anchors, given = np.array([pair for pair in found if None not in pair]), len(found)
    if len(anchors) < max(1, min(model.dim, given / 2)):
        of_given = f" of the {given:,} that were given" * bool(given)
        raise UserError(
            f"The models know {len(anchors)} pairs of words{of_given}, too few to align on. "
            "Give `pairs` that they both know, with the word of `model` first."
        )
    source, target = model.vectors[anchors[:, 0]], reference.vectors[anchors[:, 1]]
    source, target = (unit_rows(np.nan_to_num(m, posinf=0, neginf=0)) for m in (source, target))
    aligned, tested = model.rotated(rotation(source, target)), np.arange(len(source)) % 10 == 0
    turned = source[tested] @ rotation(source[~tested], target[~tested])
    aligned.alignment = Alignment(len(anchors), float((turned * target[tested]).sum(axis=1).mean()))
    if given and len(anchors) < model.dim:
        log.warning("%d pairs cannot fix a rotation of %d dimensions.", len(anchors), model.dim)
    log.info("Aligned on %d pairs. Held-out pairs have a mean cosine of %.2f.", *aligned.alignment)
    return aligned


def shared_rows(model: Vectors, other: Vectors) -> Array:
    """[words, 2]: the rows, in each, of the words that both have."""
    theirs = other.vocabulary.ids(model.words)
    return np.column_stack([ours := np.flatnonzero(theirs >= 0), theirs[ours]])


def rotation(source: Array, target: Array) -> Array:
    """The orthogonal matrix that takes the rows of `source` nearest to those of `target`."""
    left, _, right = np.linalg.svd(source.T.astype(np.float64) @ target, full_matrices=False)
    return (left @ right).astype(np.float32)
