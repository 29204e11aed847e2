"""Triples as ids. On disk each is a line of three."""

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import HELD_OUT, Corpus
from w2v.data.ids import BREAK
from w2v.data.tokens import Tokens
from w2v.data.vocabulary import Vocabulary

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


def true_triples(corpus: Corpus) -> Array:
    """Those of any part, as far as the vocabulary has their names."""
    held_out = [triple_ids(corpus.held_out(part), corpus.vocabulary) for part in HELD_OUT]
    triples = np.concatenate([as_triples(corpus.ids), *held_out])
    return triples[(triples >= 0).all(axis=1)]


def triple_keys(triples: Array, vocabulary: Vocabulary) -> Array:
    """One number for each triple."""
    sizes = len(vocabulary), len(vocabulary.lexicon.relations), len(vocabulary)
    return np.ravel_multi_index(tuple(np.moveaxis(triples, -1, 0)), sizes)
