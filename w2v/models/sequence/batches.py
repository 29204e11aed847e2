"""Cuts sessions into batches, each with the few items that its step scores and updates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2v.arrays import Array
from w2v.data.ids import BREAK, ragged_positions

AHEAD = 4  # the most targets of one event


class Batch(NamedTuple):
    """Each event is predicted from. Items are given by their place in `rows`."""

    rows: Array  # the distinct items of the step
    lengths: Array  # [pieces] of sessions, which lie end to end
    inputs: Array  # [events]
    targets: Array  # [events, AHEAD] the items that follow
    weights: Array  # [events, AHEAD] of each target in the loss
    noise: Array  # [noise] drawn items
    # For each item in each event's context: that event, the item, how long ago it came, and
    # whether it came for the first time.
    repeats: tuple[Array, Array, Array, Array]


def pieces(ids: Array, window: int, random: np.random.Generator) -> tuple[Array, Array]:
    """The starts and lengths of shuffled stretches of up to `window` items that have a next one.

    A longer session is cut at other places each time.
    """
    ends = np.flatnonzero(ids == BREAK)
    starts = np.append(0, ends[:-1] + 1)
    starts, lengths = starts[ends - starts > 1], (ends - starts - 1)[ends - starts > 1]
    shifts = random.integers(window, size=len(starts)) * (lengths > window)
    counts = -(-(lengths + shifts) // window)
    sessions = np.arange(len(starts)).repeat(counts)
    edges = ragged_positions(counts) * window - shifts[sessions]
    firsts, lasts = np.maximum(edges, 0), np.minimum(edges + window, lengths[sessions])
    order = random.permutation(len(sessions))
    return (starts[sessions] + firsts)[order], (lasts - firsts)[order]


def grouped(starts: Array, lengths: Array, size: int) -> Iterator[tuple[Array, Array]]:
    """The pieces, in groups of about `size` events."""
    totals = lengths.cumsum()
    cuts = np.unique(np.searchsorted(totals, np.arange(size, lengths.sum() - size // 2, size)) + 1)
    groups = zip(np.split(starts, cuts), np.split(lengths, cuts), strict=True)
    return (group for group in groups if len(group[0]))


def batch_of(
    ids: Array, weights: Array, starts: Array, lengths: Array, noise: Array, lookahead: float
) -> Batch:
    """`weights` are the events' own. A target's share falls by `lookahead` with each step."""
    places = ragged_positions(lengths)
    at = starts.repeat(lengths) + places
    ahead = np.minimum(at[:, None] + np.arange(1, 1 + (AHEAD if lookahead else 1)), len(ids) - 1)
    within = np.cumsum(ids[ahead] == BREAK, axis=1) == 0
    shares = within * lookahead ** np.arange(ahead.shape[1])
    shares *= weights[ahead] / shares.sum(axis=1, keepdims=True)
    targets = np.where(within, ids[ahead], ids[at + 1, None])
    rows, found = np.unique(np.concatenate([ids[at], noise, targets.ravel()]), return_inverse=True)
    inputs, noise, targets = np.split(found, [len(at), len(at) + len(noise)])

    events, ages = np.arange(len(at)).repeat(places + 1), ragged_positions(places + 1)
    earlier = inputs[events - ages]
    is_first = np.bincount(events, (earlier == inputs[events]) & (ages > 0)) == 0
    repeats = events, earlier, ages, is_first[events - ages]
    targets = targets.reshape(ahead.shape)
    return Batch(rows, lengths, inputs, targets, shares.astype(np.float32), noise, repeats)
