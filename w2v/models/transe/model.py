"""TransE (Bordes et al. 2013): head + relation should land near tail, by L1 distance."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import ClassVar, NoReturn

import numpy as np

from w2v.arrays import Array
from w2v.data.kind import Kind
from w2v.data.questions import NO_WORD
from w2v.data.triples.graph import HEAD, RELATION, TAIL
from w2v.engines.base import Plan
from w2v.errors import UserError
from w2v.models.base import Model
from w2v.models.transe.settings import TransETraining
from w2v.placement import Placed, functions, largest, placed
from w2v.settings import unknown_name
from w2v.vectors.keys import listed
from w2v.vectors.lookup import Text
from w2v.vectors.vectors import Ranked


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

    def predict(self, *context: Text) -> NoReturn:
        raise UserError("TransE ranks by distance and gives no probabilities. Use `recommend`.")

    def _known_context(self, context: Sequence[Text]) -> list[str]:
        words = [self.lookup.as_word(word) for part in context for word in listed(part)]
        relations = self.vocabulary.lexicon.relations
        if len(words) == 1:  # both may have spaces
            text = words[0].strip()
            ending = max(
                (name for name in relations if text.endswith(f" {name}")), key=len, default=""
            )
            words = [text.removesuffix(ending), ending] if ending else text.rsplit(None, 1)
        if len(words) != 2:
            raise UserError("A graph predicts tails. Give a head and a relation.")
        if words[1] not in relations:
            raise UserError(unknown_name("relation", words[1], relations))
        if words[0] not in self:
            raise self.unknown(words[0])
        return [self.spelling(words[0]), words[1]]

    def context_of(self, *context: Text) -> list[str]:
        with suppress(UserError):
            return self._known_context(context)
        return []

    def _likeliest_together(self, contexts: list[list[str]], k: int) -> Iterator[Ranked]:
        """The entities nearest to head + relation, with their L1 distances.

        In NumPy, since a served model has no compiler.
        """
        for head, relation in contexts:
            step = self.weights["relations"][self.vocabulary.lexicon.relations.index(relation)]
            distances = np.abs(self.vectors - (self[head] + step)).sum(axis=1)
            [nearest], _ = largest(-distances[None], k + 1)
            ranked = [(self.words[at], float(distances[at])) for at in nearest.tolist()]
            yield [(tail, distance) for tail, distance in ranked if tail != head][:k]
