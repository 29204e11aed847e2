"""The order of the work. Epochs fall into rounds, rounds into portions, portions into chunks.

Chunks are shuffled anew in each epoch. A portion is what one call of an engine trains. Between
rounds nothing is in flight, so replicas merge and checkpoints are taken there.
"""

from dataclasses import dataclass

import numpy as np

from w2v.arrays import Array
from w2v.corpus.ids import BREAK
from w2v.training.plan import Plan

SMALLEST_CHUNK, LARGEST_CHUNK = 1 << 10, 1 << 14
ROUND_TOKENS = 1 << 25  # for each replica
MERGES_PER_EPOCH = 8  # two replicas drift apart less, and make do with half as many
FINAL_RATE = 1e-4  # of the initial one


@dataclass(frozen=True)
class Portion:
    chunks: Array
    rates: tuple[float, float]
    seed: int


class Schedule:
    """Depends only on the plan and the corpus, so a resumed run goes on exactly as before."""

    def __init__(self, plan: Plan, ids: Array, rank: int = 0) -> None:
        self.plan, self.ids, self.rank = plan, ids, rank
        self.chunk_size = int(np.clip(len(ids) // 1024, SMALLEST_CHUNK, LARGEST_CHUNK))
        self.chunks = -(-len(ids) // self.chunk_size)
        workers = plan.settings.workers
        rounds = max(
            -(-len(ids) // (ROUND_TOKENS * workers)), min(MERGES_PER_EPOCH, 4 * (workers - 1))
        )
        self.rounds_per_epoch = max(1, min(rounds, self.chunks // workers))
        self.rounds = self.rounds_per_epoch * plan.epochs

    def portions(self, round_number: int, tokens: int, threads: int) -> list[Portion]:
        """This replica's share of a round, in portions of at most about `tokens`."""
        settings = self.plan.settings
        epoch, part = divmod(round_number, self.rounds_per_epoch)
        order = np.random.default_rng([settings.seed, epoch]).permutation(self.chunks)
        mine = np.array_split(order, self.rounds_per_epoch)[part][self.rank :: settings.workers]
        # Several portions a thread let all threads finish together.
        wanted = max(-(-len(mine) * self.chunk_size // tokens), 8 * threads if threads > 1 else 1)
        count = min(wanted, len(mine))
        progress = (round_number + np.linspace(0, 1, count + 1)) / self.rounds
        rates = (self.plan.learning_rate * (1 - (1 - FINAL_RATE) * progress)).tolist()
        seeds = np.random.default_rng([settings.seed, round_number, self.rank, 1]).integers(
            1 << 62, size=count
        )
        return [
            Portion(chunks, (rates[at], rates[at + 1]), int(seeds[at]))
            for at, chunks in enumerate(np.array_split(mine, count) if count else [])
        ]

    def gather(self, portion: Portion) -> Array:
        """The portion's ids, with a break after each chunk."""
        pieces, end = [], np.array([BREAK], np.int32)
        for chunk in portion.chunks.tolist():
            pieces += [self.ids[self._edge(chunk) : self._edge(chunk + 1)], end]
        ids = np.concatenate(pieces)
        if self.plan.vocabulary.lexicon.kind == "baskets":
            return _shuffled_within_lines(ids, portion.seed)
        return ids

    def _edge(self, chunk: int) -> int:
        """Chunks start with a line, unless the line is too long to wait for."""
        at = chunk * self.chunk_size
        ends = np.flatnonzero(self.ids[at : at + SMALLEST_CHUNK] == BREAK)
        return at + int(ends[0]) if chunk and len(ends) else at


def _shuffled_within_lines(ids: Array, seed: int) -> Array:
    """A window over a freshly shuffled basket is a uniform sample of the whole basket."""
    breaks = ids == BREAK
    places = np.cumsum(breaks) + np.random.default_rng(seed).uniform(0.1, 0.9, len(ids)) * ~breaks
    return ids[np.argsort(places)]
