"""What changed between two aligned models."""

import numpy as np
from pydantic import BaseModel

from w2v.models.base import Model
from w2v.vectors.search import unit_rows

COMMONEST = 10_000
SHOWN = 20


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
    before = old.vocabulary.ids(new.words)
    shared = np.flatnonzero(before >= 0)[:COMMONEST]
    if len(shared) and old.dim == new.dim:
        cosines = (unit_rows(old.vectors[before[shared]]) * unit_rows(new.vectors[shared])).sum(1)
        result.mean_cosine = float(cosines.mean())
        result.moved = [
            (new.words[shared[i]], float(cosines[i])) for i in cosines.argsort()[:SHOWN]
        ]
    return result
