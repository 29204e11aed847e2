"""What changed between two aligned models."""

import numpy as np
from pydantic import BaseModel

from w2v.models.base import Model
from w2v.vectors.alignment import shared_rows
from w2v.vectors.shift import movement

SHOWN = 20
CLEAR_SHIFT = 6  # standard deviations; another seed alone has given 5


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
        words, cosines, _, scores, result.mean_cosine = movement(old, new, SHOWN)
        result.moved = [
            (words[at], cosines[at].item()) for at in np.flatnonzero(scores > CLEAR_SHIFT)
        ]
    return result
