"""TransE (Bordes et al. 2013): head + relation should land near tail, by L1 distance."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from w2v.arrays import Array
from w2v.data.kind import Kind
from w2v.data.questions import NO_WORD
from w2v.data.triples.graph import HEAD, RELATION, TAIL
from w2v.engines.base import Plan
from w2v.errors import UserError
from w2v.models.base import Model, flat_words
from w2v.models.transe.settings import TransETraining
from w2v.placement import Placed, functions, placed
from w2v.settings import unknown_name
from w2v.vectors.vectors import check_count


class TransE(Model):
    Settings = TransETraining
    tables: ClassVar[dict[str, str]] = {"noise_table": "Which end of a triple a negative replaces."}
    measure = "distance"

    @staticmethod
    def plan_class() -> type[Plan]:
        from w2v.models.transe.training import TransEPlan  # loads torch

        return TransEPlan

    @staticmethod
    def takes(kind: Kind) -> bool:
        return kind.holds == "triples"

    def _landings(self, contexts: Array) -> Array:
        entities = self.weights["inputs"]
        relations = self.weights["relations"][contexts[:, RELATION]]
        forwards = entities[contexts[:, HEAD]] + relations
        backwards = entities[contexts[:, TAIL]] - relations
        return np.where(contexts[:, TAIL, None] == NO_WORD, forwards, backwards)

    def score(self, contexts: Array) -> Placed:
        """Minus each entity's distance, for triples with -1 in place of the head or the tail."""
        landings, entities = placed(self._landings(contexts), self.card), self.index.vectors
        if self.card:
            return -functions(entities).cdist(landings, entities, p=1)
        from w2v.models.transe.distances import nearness  # loads Numba

        return nearness(landings, entities)

    def logits_after(self, tokens: list[str]) -> Placed:
        raise UserError("TransE ranks by distance and gives no probabilities. Use `recommend`.")

    def recommend(self, *context: str | Sequence[str], k: int = 10) -> list[tuple[str, float]]:
        """The entities nearest to head + relation, with their L1 distances."""
        check_count(k)
        words = flat_words(context)
        words = words[0].rsplit(None, 1) if len(words) == 1 else words
        if len(words) != 2:
            raise UserError("A graph predicts tails. Give a head and a relation.")
        head, relation = words
        relations = self.vocabulary.lexicon.relations
        if relation not in relations:
            raise UserError(unknown_name("relation", relation, relations))
        landing = np.add(self[head], self.weights["relations"][relations.index(relation)])
        distances = np.abs(self.vectors - landing).sum(axis=1)
        nearest = [at for at in distances.argsort()[: k + 1].tolist() if self.words[at] != head]
        return [(self.words[at], float(distances[at])) for at in nearest[:k]]
