"""Link prediction with a trained TransE model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from w2v.errors import UserError
from w2v.settings import unknown_name

if TYPE_CHECKING:
    from w2v.model import Model


def likeliest_tails(model: "Model", query: Sequence[str], k: int) -> list[tuple[str, float]]:
    """The entities nearest to head + relation, with their L1 distances."""
    words = " ".join(query).rsplit(None, 1) if len(query) == 1 else query
    if len(words) != 2:
        raise UserError("A graph predicts tails. Give a head and a relation.")
    head, relation = words
    relations = model.vocabulary.lexicon.relations
    if relation not in relations:
        raise UserError(unknown_name("relation", relation, relations))
    landing = np.add(model[head], model.weights["relations"][relations.index(relation)])
    distances = np.abs(model.vectors - landing).sum(axis=1)
    nearest = [at for at in distances.argsort()[: k + 1].tolist() if model.words[at] != head]
    return [(model.words[at], float(distances[at])) for at in nearest[:k]]
