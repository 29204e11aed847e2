"""Questions that ask a model for one token, given some others."""

from typing import NamedTuple

import numpy as np

from w2v.arrays import Array
from w2v.data.ids import BREAK, SEGMENT, translate
from w2v.data.vocabulary import Vocabulary

MOST_TOKENS = 1 << 22
NO_WORD = -1  # in a context: padding, or a word that the model lacks


class Questions(NamedTuple):
    contexts: Array  # [questions, length], oldest first and padded in front
    targets: Array
    groups: Array  # questions from one line are not independent

    def translated(self, words: list[str], vocabulary: Vocabulary) -> "Questions":
        """From ids of `words` to those of `vocabulary`. Contexts close up over unknown words."""
        table = vocabulary.ids(words)
        contexts = translate(self.contexts, table)
        order = np.argsort(contexts != NO_WORD, axis=1, kind="stable")
        return Questions(np.take_along_axis(contexts, order, 1), table[self.targets], self.groups)

    def only(self, chosen: Array | slice) -> "Questions":
        return Questions(*(array[chosen] for array in self))

    @property
    def known(self) -> Array:
        """Whether each has a known target, and some known context."""
        return (self.targets != NO_WORD) & (self.contexts[:, -1] != NO_WORD)


def context_cells(contexts: Array) -> tuple[Array, Array]:
    """Indexes the contexts' own words in a matrix of [contexts, vocabulary]."""
    return np.nonzero(contexts != NO_WORD)[0], contexts[contexts != NO_WORD]


def histories(ids: Array, positions: Array, length: int) -> Array:
    """The `length` words before each position, padded where its line has fewer."""
    at = positions[:, None] - np.arange(1, length + 1)
    before = np.where(at >= 0, ids[np.maximum(at, 0)], BREAK)
    return np.where(np.cumsum(before == BREAK, axis=1) > 0, NO_WORD, before)[:, ::-1]


def spread_sample(ids: Array, tokens: int = MOST_TOKENS) -> Array:
    """All of `ids`, or if they are too many, stretches from all over them."""
    if len(ids) <= tokens:
        return ids
    starts = np.linspace(0, len(ids) - SEGMENT, tokens // SEGMENT).astype(np.int64)
    return np.concatenate([np.append(ids[at : at + SEGMENT], BREAK) for at in starts])


def draw_pairs(
    ids: Array, keep: Array, window: int, count: int, forwards: bool = False
) -> Questions:
    """Up to `count` words with a neighbour each, drawn as training draws them."""
    random = np.random.default_rng(0)
    ids = spread_sample(ids)
    ids = ids[random.random(len(ids)) < np.append(keep, 1)[ids]]
    lines = np.cumsum(ids == BREAK)
    tokens = np.flatnonzero(ids != BREAK)
    centres = random.permutation(tokens)[:count]
    offsets = np.array([*range(0 if forwards else -window, 0), *range(1, window + 1)])
    edges, own = np.r_[-1, np.flatnonzero(ids == BREAK), len(ids)], lines[centres]
    radii = random.integers(1, window + 1, len(centres))
    back = np.minimum(radii, centres - edges[own] - 1)
    ahead = np.minimum(radii, edges[own + 1] - centres - 1)
    valid = (-back[:, None] <= offsets) & (offsets <= ahead[:, None])
    chosen = np.sort(random.permutation(np.flatnonzero(valid))[:count])
    centres, steps = centres[chosen // len(offsets)], offsets[chosen % len(offsets)]
    return Questions(ids[centres, None], ids[centres + steps], lines[centres])
