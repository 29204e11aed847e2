"""A model of a knowledge graph: the likely heads or tails of a triple."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from typing import ClassVar, Self

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.kind import Kind
from w2v.data.questions import NO_WORD
from w2v.data.triples.graph import HEAD, RELATION, TAIL, Facts, given_and_directed
from w2v.engines.base import Plan
from w2v.errors import UserError
from w2v.models.base import Model
from w2v.models.correction import Correction
from w2v.models.links.geometry import (
    NORMS,
    distance_scale,
    l2_distances,
    landings,
    plain_l1_distances,
)
from w2v.models.links.settings import LinkTraining
from w2v.models.links.validation import fit_sharpness
from w2v.models.recommending import Offer
from w2v.placement import Placed, functions, log_normalisers, on_host, placed
from w2v.settings import unknown_name
from w2v.vectors.keys import listed
from w2v.vectors.lookup import Text, is_missing

ASKED = "?"  # what a user writes for the missing end
COMPILED_QUESTIONS = 4  # fewer are not worth loading Numba
LEAST_LOOPS = 0.02  # of a relation's facts
NO_FACTS = np.zeros((0, 3), np.int32)


class LinkPredictor(Model):
    """One of format version 1 has one vector for each relation, and no `facts` or probabilities."""

    Settings = LinkTraining
    tables: ClassVar[dict[str, str]] = {"noise_table": "Which end of a triple a negative replaces."}
    can_rotate = True

    @staticmethod
    def plan_class() -> type[Plan]:
        from w2v.models.links.plan import LinkPlan  # loads torch

        return LinkPlan

    @staticmethod
    def takes(kind: Kind) -> bool:
        return kind.holds == "triples"

    @property
    def _only_ranks(self) -> bool:
        return "inverse_relations" not in self.weights

    @property
    def measure(self) -> str:
        return "distance" if self._only_ranks else "probability"

    def rotated(self, rotation: Array) -> Self:
        """Relations and distances belong to the space that was trained. `basis` leads to it."""
        basis = self.weights.get("basis", np.eye(self.dim, dtype=np.float32)) @ rotation
        return replace(
            self, weights=self.weights | {"inputs": self.vectors @ rotation, "basis": basis}
        )

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.weights.get("facts", NO_FACTS))

    def can_start_from(self, earlier: Model) -> bool:
        alike = isinstance(earlier, LinkPredictor) and not earlier._only_ranks
        same = alike and earlier.settings.architecture == self.settings.architecture
        return same and super().can_start_from(earlier)

    @property
    def trained_vectors(self) -> Array:
        """As they were before any rotation."""
        basis = self.weights.get("basis")
        return self.vectors if basis is None else self.vectors @ basis.T

    @cached_property
    def _entities(self) -> Placed:
        return placed(self.trained_vectors, self.card)

    def _landings(self, questions: Array) -> Placed:
        given, directed = given_and_directed(questions)
        forwards = self.weights["relations"]
        backwards = self.weights.get("inverse_relations", -forwards)
        relations = np.where(
            directed[:, None] % 2, backwards[directed // 2], forwards[directed // 2]
        )
        return landings(
            self.settings.architecture, self._entities[given], placed(relations, self.card)
        )

    def _distances(self, points: Placed) -> Placed:
        entities = self._entities
        if NORMS[self.settings.architecture] == 2:
            return l2_distances(points, entities)
        if self.card:
            return functions(entities).cdist(points, entities, p=1)
        if len(points) < COMPILED_QUESTIONS or not find_spec("numba"):  # a served model may lack it
            return plain_l1_distances(points, entities)
        from w2v.models.links.distances import l1_distances
        from w2v.resources import usable_cores

        return l1_distances(points, entities, self.settings.threads or usable_cores())

    @cached_property
    def _loops(self) -> Array:
        """The relations that often lead from an entity to itself. A stray loop does not count."""
        facts = self.weights.get("facts", NO_FACTS)
        loops = np.bincount(facts[:, RELATION], facts[:, HEAD] == facts[:, TAIL])
        return np.flatnonzero(loops > LEAST_LOOPS * np.bincount(facts[:, RELATION]))

    def score(self, contexts: Array) -> Placed:
        """Minus each entity's distance, for triples with -1 in place of the head or the tail.

        The given entity is no answer, unless its relation has many such loops.
        """
        scores = self._distances(self._landings(contexts))
        scores *= -1 if self._only_ranks else -distance_scale(self.settings.architecture, self.dim)
        rows = np.flatnonzero(~np.isin(contexts[:, RELATION], self._loops))
        scores[rows, given_and_directed(contexts[rows])[0]] = -np.inf
        return scores

    def fitted_correction(self, corpus: Corpus) -> Correction:
        return fit_sharpness(self.score, corpus)

    def logits(self, questions: Array, known: bool = False) -> Array:
        """Calibrated. A fact is no answer, unless `known` is true."""
        logits = on_host(self.score(questions)) * np.float32(self.correction.sharpness)
        if not known:
            logits[self.facts.cells(questions)] = -np.inf
        return logits

    def logits_after(self, contexts: list[list[str]]) -> Array:
        if self._only_ranks:
            raise UserError("This model only ranks by distance. Use `recommend`, or train again.")
        return self.logits(self._questions(contexts))

    def best_after(self, contexts: list[list[str]], k: int, offer: Offer) -> tuple[Array, Array]:
        logits = self.logits(self._questions(contexts), offer.repeats)
        with np.errstate(invalid="ignore"):  # every answer may be known already
            totals = log_normalisers(logits)[:, None]
            rows, best = offer._replace(repeats=True).best(logits, np.zeros(0), k)
            probabilities = np.where(np.isfinite(best), np.exp(best - totals), np.nan)
        return rows, -best if self._only_ranks else probabilities

    def _questions(self, contexts: list[list[str]]) -> Array:
        relations, entities = self.vocabulary.lexicon.relations, self.vocabulary.index
        return np.array(
            [
                [entities.get(h, NO_WORD), relations.index(r), entities.get(t, NO_WORD)]
                for h, r, t in contexts
            ]
        )

    def _known_context(self, context: Sequence[Text]) -> list[str]:
        """A head, a relation and a tail, of which the missing one is empty."""
        parts = [word for part in context for word in ([None] if part is None else listed(part))]
        words = [ASKED if is_missing(word) else self.lookup.as_word(word) for word in parts]
        relations, asks_head = self.vocabulary.lexicon.relations, None
        if len(words) == 1:
            words = _split(words[0].strip(), relations)
        if len(words) == 3 and ASKED in words[::2]:
            asks_head = words[2] != ASKED
            words = words[1:] if asks_head else words[:2]
        if len(words) != 2:
            raise UserError(
                "Give a head and a relation for tails, or a relation and a tail for heads."
            )
        if asks_head is None:  # where names could be either, the first is the head
            could_be_head = words[0] in self and words[1] in relations
            asks_head = words[0] in relations and not could_be_head
        entity, relation = words[::-1] if asks_head else words
        if relation not in relations:
            misspelt = entity if relation in self and entity not in self else relation
            raise UserError(unknown_name("relation", misspelt, relations))
        if entity not in self:
            raise self.unknown(entity)
        return [self.spelling(entity), relation, ""][:: -1 if asks_head else 1]

    def context_of(self, *context: Text) -> list[str]:
        with suppress(UserError):
            return self._known_context(context)
        return []


def _split(text: str, relations: list[str]) -> list[str]:
    """An entity and a relation in either order. Both may have spaces."""
    if text.startswith(f"{ASKED} "):
        rest = text[2:].lstrip()
        name = max((n for n in relations if rest.startswith(f"{n} ")), key=len, default="")
        return [ASKED, name, rest.removeprefix(name).lstrip()]
    text = text.removesuffix(f" {ASKED}")
    for name in sorted(relations, key=len, reverse=True):
        if text.endswith(f" {name}"):
            return [text.removesuffix(name).rstrip(), name]
        if text.startswith(f"{name} "):
            return [name, text.removeprefix(name).lstrip()]
    return text.rsplit(None, 1)
