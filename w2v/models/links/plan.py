"""The plan of TransE and RotatE."""

from typing import Any, Self

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Corpus, TrainingData
from w2v.data.triples.graph import as_triples
from w2v.data.vocabulary import Vocabulary
from w2v.engines.base import Engine, Plan, Validator, chosen
from w2v.errors import UserError
from w2v.models.families import family_named
from w2v.models.links.corruption import false_negative_share, head_probabilities
from w2v.models.links.settings import LinkTraining
from w2v.models.links.validation import Validation
from w2v.models.loading import load
from w2v.resources import require_memory, usable_memory

RATES = {"transe": 0.2, "rotate": 0.4}
NEGATIVES = {"transe": (16, 256), "rotate": (64, 512)}  # the fewest and the most
MARGINS = {"negative_sampling": 6.0, "hinge": 2.0}
INITIAL_LENGTH = 0.1
WARM_STEPS = 60  # Adagrad treats a row of a warm start as if it had taken about so many


class LinkPlan(Plan):
    settings: LinkTraining

    @classmethod
    def of(cls, vocabulary: Vocabulary, settings: LinkTraining) -> Self:
        plan = cls(vocabulary, settings)
        has_margin = settings.margin or settings.adversarial is not None
        objective = settings.objective or ("hinge" if has_margin else "sampled_softmax")
        defaults: dict[str, Any] = {
            "objective": objective,
            "epochs": int(np.clip(round(18_000 / plan.examples**0.5), 3, 100)),
            "learning_rate": RATES[settings.architecture],
            # In a small graph, many negatives would include most of the true but unknown answers.
            "negatives": int(np.clip(len(vocabulary) // 8, *NEGATIVES[settings.architecture])),
            "patience": 5,
        }
        if objective in MARGINS:
            defaults |= {"margin": MARGINS[objective], "adversarial": 1.0}
        return plan.changed(**{n: v for n, v in defaults.items() if getattr(settings, n) is None})

    @property
    def examples(self) -> int:
        return super().examples // 2  # a triple counts once for each end

    @property
    def patience(self) -> int:
        return chosen(self.settings.patience)

    @property
    def tolerance(self) -> float:
        return 0.015

    @property
    def rows(self) -> int:
        return len(self.vocabulary) + 2 * len(self.vocabulary.lexicon.relations)

    def settled(self) -> Self:
        from w2v.engines.torch.devices import card_or_cpu, require_device  # loads torch

        require_memory(12 * self.rows * self.settings.dim, usable_memory(), "this machine")
        device = card_or_cpu() if self.settings.device == "auto" else self.settings.device
        require_device(device)
        return self.changed(device=device)

    def initial_weights(self) -> dict[str, Array]:
        """Entities and directed relations share a table. Adagrad keeps a number for each row."""
        random, dim = np.random.default_rng(self.seed), self.settings.dim
        table = random.standard_normal((self.rows, dim), np.float32) * (INITIAL_LENGTH / dim**0.5)
        if self.settings.architecture == "rotate":
            table[len(self.vocabulary) :] *= dim**0.5 / INITIAL_LENGTH  # so that it turns slowly
        squares = np.full(self.rows, 1e-10, np.float32)
        if self.settings.warm_start:
            rows, vectors = self._known_rows(load(self.settings.warm_start))
            table[rows], squares[rows] = vectors, WARM_STEPS / dim
        return {"table": table, "squares": squares}

    def _known_rows(self, earlier: Any) -> tuple[Array, Array]:
        """The rows of the table that an earlier model has, and its vectors for them."""
        own = family_named(self.settings.architecture)(self.vocabulary, {}, self.settings)
        if not own.can_start_from(earlier):
            raise UserError(
                "The `warm_start` is no model of triples with this `architecture` and `dim`. "
                "Remove it."
            )
        names, weights = earlier.vocabulary.lexicon.relations, earlier.weights
        directed = np.stack([weights["relations"], weights["inverse_relations"]], 1)
        vectors = np.concatenate([earlier.trained_vectors, directed.reshape(-1, earlier.dim)])
        relations = [
            len(earlier) + 2 * names.index(name) + way if name in names else -1
            for name in self.vocabulary.lexicon.relations
            for way in (0, 1)
        ]
        found = np.append(earlier.vocabulary.ids(self.vocabulary.words), relations)
        return np.flatnonzero(found >= 0), vectors[found[found >= 0]]

    def inherited(self) -> list[TrainingData | None]:
        return load(self.settings.warm_start).trained_on if self.settings.warm_start else []

    def engine(self, weights: dict[str, Array], corpus: Corpus) -> Engine:
        from w2v.models.links.engine import LinkEngine

        return LinkEngine(self, weights, as_triples(corpus.ids))

    def validator(self, corpus: Corpus) -> Validator | None:
        validation = Validation.for_each_epoch(corpus)
        family = family_named(self.settings.architecture)

        facts = self.remembered(corpus)

        def validate(weights: dict[str, Array]) -> float:
            model = family(self.vocabulary, self.finished(weights) | facts, self.settings)
            return validation.mrr(model.score)

        return validate if validation.is_enough else None

    def finished(self, weights: dict[str, Array]) -> dict[str, Array]:
        entities, directed = np.split(weights["table"], [len(self.vocabulary)])
        return {"inputs": entities, "relations": directed[::2], "inverse_relations": directed[1::2]}

    def remembered(self, corpus: Corpus) -> dict[str, Array]:
        return {"facts": as_triples(corpus.ids).astype(np.int32)}

    def describe(self, table: str, corpus: Corpus) -> tuple[dict[str, Any], dict[str, Any]]:
        corruption = self.settings.corruption
        heads = head_probabilities(as_triples(corpus.ids), corruption)
        share = false_negative_share(corpus, corruption)
        facts = {"corruption": corruption, "false_negative_share": share}
        return facts, {"head_probabilities": [heads]}
