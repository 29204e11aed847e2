"""The order of the work. Epochs fall into rounds, rounds into portions, portions into chunks.

Chunks are shuffled anew in each epoch. A portion is what one call of an engine trains. Between
rounds nothing is in flight, so replicas merge and checkpoints are taken there.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.data.ids import BREAK

SMALLEST_CHUNK, LARGEST_CHUNK = 1 << 10, 1 << 14
ROUND_TOKENS = 1 << 25  # for each replica
MERGES_PER_EPOCH = 8  # two replicas drift apart less, and make do with half as many
FINAL_RATE = 1e-4  # of the initial one


class Run(Protocol):
    @property
    def seed(self) -> int: ...
    @property
    def epochs(self) -> int: ...
    @property
    def workers(self) -> int: ...
    @property
    def learning_rate(self) -> float: ...


@dataclass(frozen=True)
class Portion:
    place: tuple[int, int]  # its round, and its number within the round
    chunks: Array
    rates: tuple[float, float]
    seed: int


class Schedule:
    """Depends only on the plan and the corpus, so a resumed run goes on exactly as before."""

    def __init__(self, plan: Run, ids: Array, tokens: int, threads: int, rank: int = 0) -> None:
        """A portion has at most about `tokens`, and `threads` of them are trained at once."""
        self.plan, self.ids, self.tokens, self.threads, self.rank = plan, ids, tokens, threads, rank
        self.chunk_size = int(np.clip(len(ids) // 1024, SMALLEST_CHUNK, LARGEST_CHUNK))
        self.edges = _chunk_edges(ids, self.chunk_size)
        self.chunks = len(self.edges) - 1
        workers = plan.workers
        rounds = max(
            -(-len(ids) // (ROUND_TOKENS * workers)), min(MERGES_PER_EPOCH, 4 * (workers - 1))
        )
        self.rounds_per_epoch = max(1, min(rounds, self.chunks // workers))
        self.rounds = self.rounds_per_epoch * plan.epochs

    def portions(self, round_number: int) -> list[Portion]:
        """This replica's share of a round."""
        epoch, part = divmod(round_number, self.rounds_per_epoch)
        order = np.random.default_rng([self.plan.seed, epoch]).permutation(self.chunks)
        mine = np.array_split(order, self.rounds_per_epoch)[part][self.rank :: self.plan.workers]
        # Several portions a thread let all threads finish together.
        fewest = 8 * self.threads if self.threads > 1 else 1
        count = min(max(-(-len(mine) * self.chunk_size // self.tokens), fewest), len(mine))
        progress = (round_number + np.linspace(0, 1, count + 1)) / self.rounds
        rates = (self.plan.learning_rate * (1 - (1 - FINAL_RATE) * progress)).tolist()
        seeds = np.random.default_rng([self.plan.seed, round_number, self.rank, 1]).integers(
            1 << 62, size=count
        )
        return [
            Portion((round_number, at), chunks, (rates[at], rates[at + 1]), int(seeds[at]))
            for at, chunks in enumerate(np.array_split(mine, count) if count else [])
        ]

    def after(self, portion: Portion) -> Portion | None:
        """This replica's next portion, in this round or the following one."""
        round_number, at = portion.place
        later = self.portions(round_number)[at + 1 :]
        if not later and round_number + 1 < self.rounds:
            later = self.portions(round_number + 1)
        return later[0] if later else None

    def gather(self, portion: Portion, values: Array | None = None) -> Array:
        """The portion's ids, with a break after each chunk; or the `values` beside those."""
        values = self.ids if values is None else values
        pieces, end = [], np.array([BREAK], values.dtype)
        for chunk in portion.chunks.tolist():
            pieces += [values[self.edges[chunk] : self.edges[chunk + 1]], end]
        return np.concatenate(pieces)


def _chunk_edges(ids: Array, size: int) -> Array:
    """Where each chunk starts and the last ends: at a break, unless none is near."""
    starts = np.arange(0, len(ids), size)
    whole = ids[: starts[-1]].reshape(-1, size)[:, :SMALLEST_CHUNK]
    starts[-1] += np.argmax(ids[starts[-1] :][:SMALLEST_CHUNK] == BREAK)
    for block in row_blocks(len(whole), SMALLEST_CHUNK):
        starts[block] += np.argmax(whole[block] == BREAK, axis=1)
    return np.concatenate([[0], starts[1:], [len(ids)]])
