"""What changed between two aligned models."""

import numpy as np
from pydantic import BaseModel

from w2v.models.base import Model
from w2v.vectors.alignment import shared_rows
from w2v.vectors.shift import movement

COMMONEST = 10_000
SHOWN = 20
CLEAR_SHIFT = 8  # standard deviations


class Drift(BaseModel):
    new_count: int
    lost_count: int
    new: list[str]  # the commonest of each
    lost: list[str]
    mean_cosine: float | None = None  # between old and new vectors of the commonest shared words
    moved: list[tuple[str, float]] = []


def drift(old: Model, new: Model) -> Drift:
    added = [word for word in new.words if word not in old.vocabulary.index]
    lost = [word for word in old.words if word not in new.vocabulary.index]
    result = Drift(new_count=len(added), lost_count=len(lost), new=added[:SHOWN], lost=lost[:SHOWN])
    if len(shared_rows(new, old)) > max(old.dim, new.dim):
        words, cosines, _, scores = movement(old, new)
        common = new.vocabulary.ids(words) < COMMONEST
        result.mean_cosine = float(cosines[common].mean()) if common.any() else None
        beyond_noise = np.flatnonzero(scores > CLEAR_SHIFT)[:SHOWN].tolist()
        result.moved = [(words[at], float(cosines[at])) for at in beyond_noise]
    return result
