"""The kind of corpus that is a knowledge graph."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from w2v.arrays import Array
from w2v.data.corpus import Corpus, Prepared, frequent_words
from w2v.data.kind import CorpusSettings, Kind, Scorer, Source, by_frequency
from w2v.data.triples.graph import (
    HEAD,
    RELATION,
    TAIL,
    as_lines,
    as_triples,
    both_ways,
    given_and_directed,
    triple_ids,
)
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UserError
from w2v.io.reading import Reading
from w2v.settings import Settings


class TripleFiles(Settings):
    """The corpus's `source` holds the training triples."""

    validation: str | None = Field(
        default=None, description="Triples that choose between variants."
    )
    test: str | None = Field(default=None, description="Triples that are only reported.")


class TripleSettings(Reading, CorpusSettings):
    triples: TripleFiles = Field(description="Read a knowledge graph, not text.")

    @field_validator("triples", mode="before")
    @classmethod
    def _yes_or_files(cls, value: Any) -> Any:
        return {} if str(value).lower() == "true" else value

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        self.refuse(["column", "most_left_out"], "on triples")
        if self.holdout and self.triples.validation and self.triples.test:
            self.refuse(["holdout"], "on these triples")
        return self


class Triples(Kind):
    Settings = TripleSettings
    setting, holds, task = "triples", "triples", "link"
    examples, example_tokens = "triples", 3
    token, tokens = "entity", "entities"
    architecture, holdout, opaque = "transe", 0.05, True
    refits = continues = True
    offers_known = False

    def read(self, source: Source, settings: TripleSettings, folder: Path) -> Prepared:
        from w2v.data.triples.reading import prepare_triples  # its libraries are slow to import

        return prepare_triples(source, settings, self.share_held_out(settings), folder)

    def min_count(self, prepared: Prepared, settings: TripleSettings) -> int:
        return 1

    def encode(
        self,
        prepared: Prepared,
        settings: TripleSettings | None,
        folder: Path,
        earlier: Vocabulary | None = None,
    ) -> Corpus:
        train = prepared.part("train")
        words, triples = train.words, as_triples(train.ids)
        relations = sorted(words[at] for at in np.unique(triples[:, RELATION]).tolist())
        counts = np.bincount(triples[:, [HEAD, TAIL]].ravel(), minlength=len(words))
        lexicon = prepared.lexicon.model_copy(update={"relations": relations})
        if len(vocabulary := frequent_words(words, counts, 1, lexicon)) < 2:
            raise UserError("The triples have fewer than two entities. Check the source.")
        return Corpus.write(folder, prepared, vocabulary, [as_lines(triple_ids(train, vocabulary))])

    def encode_whole(
        self, whole: Prepared, min_count: int, folder: Path, earlier: Vocabulary
    ) -> Corpus:
        return self.encode(whole, None, folder)

    def describe(self, prepared: Prepared, corpus: Corpus, settings: Any) -> dict[str, Any]:
        relations = corpus.vocabulary.lexicon.relations
        return {"entities": len(corpus.vocabulary), "relations": len(relations)}

    def baselines(self, corpus: Corpus) -> dict[str, Scorer]:
        return {"popularity": by_frequency(corpus), "relation": _by_relation(corpus)}


def _by_relation(corpus: Corpus) -> Scorer:
    """Scores an entity by how often it stood at the open end of the relation."""
    from scipy import sparse  # slow to import

    questions, answers = both_ways(as_triples(corpus.ids))
    counts = sparse.csr_array((np.ones(len(answers)), (given_and_directed(questions)[1], answers)))
    popularity = corpus.vocabulary.counts / (corpus.vocabulary.counts.max() + 1)

    def score(questions: Array) -> Array:
        relations, rows = np.unique(given_and_directed(questions)[1], return_inverse=True)
        scores: Array = counts[relations].toarray() + popularity
        return scores if len(relations) == 1 else scores[rows]

    return score
