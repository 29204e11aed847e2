"""TransE (Bordes et al. 2013): head + relation should land near tail, by L1 distance."""

from collections.abc import Sequence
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
from w2v.models.recommending import Offer
from w2v.models.transe.settings import TransETraining
from w2v.placement import Placed, functions, placed
from w2v.settings import unknown_name
from w2v.vectors.keys import listed
from w2v.vectors.lookup import Text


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

    def best_after(self, contexts: list[list[str]], k: int, offer: Offer) -> tuple[Array, Array]:
        """The entities nearest to head + relation but the head, with their L1 distances.

        In NumPy, since a served model has no compiler.
        """
        heads = self.vocabulary.ids([head for head, _ in contexts])
        relations = [self.vocabulary.lexicon.relations.index(name) for _, name in contexts]
        landings = self.vectors[heads] + self.weights["relations"][relations]
        nearness = np.array([-np.abs(self.vectors - each).sum(axis=1) for each in landings])
        rows, best = offer._replace(repeats=False).best(nearness, heads[:, None], k)
        return rows, -best
