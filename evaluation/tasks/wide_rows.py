"""Compiled passes over rows of logits as wide as a vocabulary. NumPy takes four times as long."""

import math

import numpy as np

from w2v.arrays import Array
from w2v.compiling import jit_cached
from w2v.engines.numba.lanes import LANES, exp, filled, largest, load, maximum, total


def _count_rivals(logits: Array, rows: Array, own: Array) -> Array:
    """For each of `rows`, the logits above its `own`, plus those that are not below it."""
    counts = np.zeros(len(rows))
    for at in range(len(rows)):
        row, bar, count = logits[rows[at]], own[at], np.int32(0)
        for k in range(len(row)):
            count = np.int32(count + (row[k] > bar) + (row[k] >= bar))
        counts[at] = count
    return counts


def _log_sum_exp(logits: Array) -> Array:
    """Of each row, whose float32 values must lie side by side."""
    results, whole = np.zeros(len(logits)), logits.shape[1] // LANES * LANES
    for at in range(len(logits)):
        row, peaks, sums = logits[at], filled(-np.inf), filled(0.0)
        for k in range(0, whole, LANES):
            peaks = maximum(peaks, load(row, k))
        peak = max(largest(peaks), row[-LANES:].max())
        for k in range(0, whole, LANES):
            sums = sums + exp(load(row, k) - peak)
        results[at] = peak + math.log(
            total(sums) + np.exp(row[whole:] - peak).sum(dtype=np.float64)
        )
    return results


count_rivals, log_sum_exp = (jit_cached(each, nogil=True) for each in (_count_rivals, _log_sum_exp))
