"""Triples as ids. On disk each is a line of three."""

from collections.abc import Iterator

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.data.corpus import HELD_OUT, Corpus, Part
from w2v.data.ids import BREAK, ragged_positions
from w2v.data.kind import Scorer
from w2v.data.questions import NO_WORD
from w2v.data.tokens import Tokens
from w2v.data.vocabulary import Vocabulary
from w2v.placement import on_host

HEAD, RELATION, TAIL = range(3)


def as_lines(triples: Array) -> Array:
    return np.pad(triples, [(0, 0), (0, 1)], constant_values=BREAK).astype(np.int32).ravel()


def as_triples(ids: Array) -> Array:
    return ids[ids != BREAK].reshape(-1, 3).astype(np.int64)


def triple_ids(tokens: Tokens, vocabulary: Vocabulary) -> Array:
    """[triples, 3], with -1 for an entity or a relation that the vocabulary lacks."""
    words, triples = tokens.words, as_triples(tokens.ids)
    relations = {name: at for at, name in enumerate(vocabulary.lexicon.relations)}
    ids = vocabulary.ids(words)[triples]
    ids[:, RELATION] = np.array([relations.get(word, -1) for word in words])[triples[:, RELATION]]
    return ids


def answerable_triples(corpus: Corpus, part: Part) -> Array:
    """A held-out part's, as far as the vocabulary has their names, in a fixed random order."""
    triples = triple_ids(corpus.held_out(part), corpus.vocabulary)
    return np.random.default_rng(0).permutation(triples[(triples >= 0).all(axis=1)])


def true_triples(corpus: Corpus) -> Array:
    """Those of any part, as far as the vocabulary has their names."""
    held_out = (answerable_triples(corpus, part) for part in HELD_OUT)
    return np.concatenate([as_triples(corpus.ids), *held_out])


def asking(triples: Array, heads: Array | bool) -> tuple[Array, Array]:
    """Questions, which are triples with -1 for the head or else the tail, and their answers."""
    missing = np.arange(3) == np.where(heads, HEAD, TAIL)[..., None]
    missing = np.broadcast_to(missing, triples.shape)
    return np.where(missing, NO_WORD, triples), triples[missing]


def both_ways(triples: Array) -> tuple[Array, Array]:
    """The questions for all heads and then those for all tails, with their answers."""
    return asking(np.tile(triples, (2, 1)), np.arange(2 * len(triples)) < len(triples))


def given_and_directed(questions: Array) -> tuple[Array, Array]:
    """The entity that each gives, and twice its relation, plus one if it asks for the head."""
    backwards = questions[:, HEAD] == NO_WORD
    return questions[:, [HEAD, TAIL]].max(axis=1), 2 * questions[:, RELATION] + backwards


class Facts:
    """Finds the answers that some triples give to questions."""

    def __init__(self, triples: Array) -> None:
        questions, answers = both_ways(triples)
        order = (keys := _keys(questions)).argsort()
        self._keys, self._answers = keys[order], answers[order]

    def counts(self, questions: Array) -> Array:
        keys = _keys(questions)
        return self._keys.searchsorted(keys, "right") - self._keys.searchsorted(keys)

    def cells(self, questions: Array) -> tuple[Array, Array]:
        """Indexes the true answers in a matrix of [questions, entities]."""
        starts, counts = self._keys.searchsorted(_keys(questions)), self.counts(questions)
        places = starts.repeat(counts) + ragged_positions(counts)
        return np.arange(len(questions)).repeat(counts), self._answers[places]


def _keys(questions: Array) -> Array:
    given, directed = given_and_directed(questions.astype(np.int64))
    return (directed << 32) + given


def filtered_logits(
    score: Scorer, triples: Array, facts: Facts, entities: int
) -> Iterator[tuple[Array, Array]]:
    """Asks for both ends, in blocks: logits with no other fact among them, and the answers."""
    questions, answers = both_ways(triples)
    for block in row_blocks(len(answers), entities):
        asked, right = questions[block], answers[block]
        logits, rows = on_host(score(asked)), np.arange(len(right))
        own, logits[facts.cells(asked)] = logits[rows, right], -np.inf
        logits[rows, right] = own
        yield logits, right
