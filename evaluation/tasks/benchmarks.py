"""Labelled sets: word similarity, analogies and multiple-choice synonyms."""

from dataclasses import dataclass, replace

import numpy as np

from evaluation.metrics import Metric, Score, by_name
from w2v.arrays import Array
from w2v.io.checksums import digest
from w2v.models.base import Model
from w2v.placement import Placed, map_blocks, on_host, placed, row_groups
from w2v.vectors.search import unit_rows

COSMUL_EPSILON = 1e-6  # as in gensim


def _unit_vectors(model: Model, questions: list[tuple[str, ...]]) -> Array:
    """[questions, words, dim]; NaN for a word that has no vector."""
    missing = np.full(model.dim, np.nan, np.float32)
    found = {word: model.get(word) for word in {w for question in questions for w in question}}
    known = {word: missing if v is None else unit_rows(v) for word, v in found.items()}
    return np.array([[known[word] for word in question] for question in questions])


@dataclass(frozen=True)
class Similarity:
    name: str
    pairs: list[tuple[str, ...]]
    gold: Array | None  # a plain list of pairs has none

    def cosines(self, model: Model) -> Array:
        return _unit_vectors(model, self.pairs).prod(axis=1).sum(axis=1)

    def score(self, model: Model) -> dict[str, Score]:
        if self.gold is None:
            return {}
        description = "The rank correlation of cosines with the set's scores."
        questions = digest([self.pairs, self.gold.tolist()])
        metric = Metric(self.name, description, "spearman", questions=questions)
        return by_name([Score(self.cosines(model), metric, self.gold)])


@dataclass(frozen=True)
class Synonyms:
    name: str
    questions: list[tuple[str, ...]]  # the word, its synonym, then the wrong choices

    def score(self, model: Model) -> dict[str, Score]:
        """A question counts if all of its words are known. A tie earns its share."""
        credit = []
        for question in self.questions:
            [[word, *choices]] = _unit_vectors(model, [question])
            cosines = np.array(choices) @ word
            best = cosines == cosines.max()
            credit.append(best[0] / best.sum() if best.any() else np.nan)
        description = "How often the synonym is the nearest of the choices."
        metric = Metric(self.name, description, questions=digest(self.questions))
        return by_name([Score(np.array(credit), metric)])


@dataclass(frozen=True)
class Analogies:
    name: str
    questions: list[tuple[str, ...]]  # a is to b as c is to d
    sections: list[str]

    def score(self, model: Model) -> dict[str, Score]:
        """Over covered questions, NAME is by 3CosAdd and NAME_3cosmul by 3CosMul.

        NAME_all counts a question with an unknown word as wrong.
        """
        found = {word: model.find(word) for word in {w for q in self.questions for w in q}}
        covered = np.array([all(found[word] is not None for word in q) for q in self.questions])
        ids = [[found[word] for word in self.questions[at]] for at in np.flatnonzero(covered)]
        added, multiplied = right = np.full((2, len(covered)), np.nan)
        if ids:
            right[:, covered] = _solve(unit_rows(model.vectors), np.array(ids), model.card)

        whole = Metric(
            self.name, "The share of analogies solved.", questions=digest(self.questions)
        )

        def score(suffix: str, values: Array, answered: float | None = None) -> Score:
            metric = replace(whole, name=self.name + suffix, headline=not suffix)
            return Score(values, metric, answered=answered)

        scores = [score("", added), score("_3cosmul", multiplied)]
        scores.append(score("_all", np.nan_to_num(added), float(covered.mean())))
        for section in filter(None, dict.fromkeys(self.sections)):
            within = np.array(self.sections) == section
            scores.append(score(f"/{section}", added[within]))
            scores.append(score(f"/{section}_3cosmul", multiplied[within]))
        return by_name(scores)


def _solve(units: Array, questions: Array, card: str | None) -> Array:
    """[2, questions]: whether each rule's best word, other than the three given, is the fourth.

    Sets reuse a few words in many questions, so each word's cosines are taken once a block.
    """
    right, vectors = np.zeros((2, len(questions)), bool), placed(units, card)

    def solve(block: list[int]) -> None:
        words, places = np.unique(questions[block, :3], return_inverse=True)
        shifted = vectors[words] @ vectors.T
        shifted += 1
        shifted /= 2  # 3CosMul needs it, and 3CosAdd ranks the same
        places, members = places.reshape(-1, 3), np.array(block)
        new_pair = np.flatnonzero((places[1:, :2] != places[:-1, :2]).any(1)) + 1
        for run in np.split(np.arange(len(block)), new_pair):
            asked = members[run]
            right[:, asked] = (
                _best_words(shifted, places[run], questions[asked]) == questions[asked, 3]
            )

    most_words = max(3, (1 << 24) // len(units))
    map_blocks(solve, _blocks_of_few_words(questions, most_words), card)
    return right


def _best_words(cosines: Placed, rows: Array, questions: Array) -> Array:
    """[2, questions] that share their first two words. `rows` finds the given words' cosines."""
    first, second = cosines[rows[0, 0]], cosines[rows[0, 1]]
    offset, ratio = second - first, second / (first + COSMUL_EPSILON)
    best = np.zeros((2, len(questions)), np.int64)
    for group in row_groups(len(questions), cosines):
        third, given = cosines[rows[group, 2]], questions[group, :3].reshape(-1, 3)
        for rule, fits in enumerate((offset + third, ratio * third)):
            fits.reshape(len(given), -1)[np.arange(len(given))[:, None], given] = -np.inf
            best[rule, group] = on_host(fits.argmax(-1))
    return best


def _blocks_of_few_words(questions: Array, most_words: int) -> list[list[int]]:
    blocks: list[list[int]] = [[]]
    words: set[int] = set()
    for at, given in enumerate(questions[:, :3].tolist()):
        words.update(given)
        if len(words) > most_words:
            blocks.append([])
            words = set(given)
        blocks[-1].append(at)
    return blocks


Benchmark = Similarity | Synonyms | Analogies
