"""A score keeps the observations behind it, for intervals and for paired comparisons."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from w2v.arrays import Array

SCORES_FILE = "scores.npz"
RESAMPLES = 400
MOST_GROUPS = 2000  # more are pooled, which leaves the variance of a mean as it is


@dataclass(frozen=True)
class Score:
    values: Array  # one for each question of the set; NaN where the model has no answer
    statistic: Literal["mean", "perplexity", "spearman"] = "mean"
    gold: Array | None = None  # for Spearman
    groups: Array | None = None  # questions of one group are resampled together
    answered: float | None = None  # the coverage, where a missing answer counts as wrong

    @property
    def coverage(self) -> float:
        known = np.isfinite(self.values)
        return float(known.sum() / max(1, len(known))) if self.answered is None else self.answered

    @cached_property
    def value(self) -> float:
        return float(self._estimates(np.isfinite(self.values), resample=False)[0])

    @cached_property
    def interval(self) -> tuple[float, float]:
        """95%, by the percentile bootstrap."""
        return _central(self._estimates(np.isfinite(self.values), resample=True))

    def lead_over(self, other: "Score") -> tuple[float, float]:
        """A 95% interval for how much better this is, on the questions that both answered."""
        both = np.isfinite(self.values) & np.isfinite(other.values)
        lead = self._estimates(both, resample=True) - other._estimates(both, resample=True)
        return _central(-lead if self.statistic == "perplexity" else lead)

    @property
    def merit(self) -> float:
        """Higher is better."""
        merit = -self.value if self.statistic == "perplexity" else self.value
        return merit if np.isfinite(merit) else -np.inf

    def _estimates(self, known: Array, resample: bool) -> Array:
        """The seed is fixed, so two scores of the same questions get the same resamples."""
        values, random = self.values[known], np.random.default_rng(0)
        if len(values) < (3 if self.statistic == "spearman" else 1):
            return np.array([np.nan])
        if self.gold is not None:
            everyone = np.arange(len(values))
            rows = random.choice(everyone, (RESAMPLES, len(values))) if resample else everyone[None]
            return _spearman(values, self.gold[known], rows)
        groups = np.arange(len(values)) if self.groups is None else self.groups[known]
        groups = np.unique(groups, return_inverse=True)[1] % MOST_GROUPS
        sums, sizes = np.bincount(groups, values), np.bincount(groups)
        everyone = np.arange(len(sums))
        rows = random.choice(everyone, (RESAMPLES, len(sums))) if resample else everyone[None]
        means = sums[rows].sum(1) / sizes[rows].sum(1)
        return np.exp(np.minimum(means, 700)) if self.statistic == "perplexity" else means

    def summary(self) -> dict[str, float]:
        low, high = self.interval
        return {"value": self.value, "low": low, "high": high, "coverage": self.coverage}


def _spearman(first: Array, second: Array, rows: Array) -> Array:
    x, y = (_centred_ranks(values, rows) for values in (first, second))
    with np.errstate(invalid="ignore"):
        return (x * y).sum(1) / np.sqrt((x * x).sum(1) * (y * y).sum(1))


def _centred_ranks(values: Array, rows: Array) -> Array:
    """Ranks within each resample, by counting and not by sorting. Ties share their mean rank."""
    levels = np.unique(values, return_inverse=True)[1][rows]
    counts = np.stack([np.bincount(row, minlength=len(values)) for row in levels])
    ranks = np.cumsum(counts, axis=1) - counts / 2 - rows.shape[1] / 2
    return np.take_along_axis(ranks, levels, 1)


def _central(estimates: Array) -> tuple[float, float]:
    finite = estimates[np.isfinite(estimates)]
    low, high = np.percentile(finite, [2.5, 97.5]) if len(finite) else (np.nan, np.nan)
    return float(low), float(high)


def flat_metrics(scores: dict[str, Score]) -> dict[str, float]:
    """NAME, NAME_low, NAME_high and NAME_coverage, as far as they are defined."""
    return {
        name if part == "value" else f"{name}_{part}": number
        for name, score in scores.items()
        for part, number in score.summary().items()
        if np.isfinite(number)
    }


def save_scores(scores: dict[str, Score], file: Path) -> None:
    plain = {name: [score.statistic, score.answered] for name, score in scores.items()}
    arrays: dict[str, Any] = {
        f"{number}_{field}": getattr(score, field)
        for number, score in enumerate(scores.values())
        for field in ("values", "gold", "groups")
        if getattr(score, field) is not None
    }
    np.savez(file, plain=json.dumps(plain), **arrays)


def load_scores(file: Path) -> dict[str, Score]:
    with np.load(file) as saved:
        return {
            name: Score(
                saved[f"{n}_values"],
                statistic,
                saved.get(f"{n}_gold"),
                saved.get(f"{n}_groups"),
                answered,
            )
            for n, (name, (statistic, answered)) in enumerate(
                json.loads(saved["plain"].item()).items()
            )
        }
