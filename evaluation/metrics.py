"""Metrics, and scores that keep their observations for intervals and paired comparisons."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from w2v.arrays import Array
from w2v.data.corpus import Part

RESAMPLES = 400
MOST_GROUPS = 2000  # more are pooled, which leaves the variance of a mean as it is


@dataclass(frozen=True)
class Metric:
    name: str
    description: str = ""
    statistic: Literal["mean", "perplexity", "spearman"] = "mean"
    headline: bool = True  # a column of the leaderboard
    must_beat: str | None = None  # a baseline, for a model to be promoted
    short_name: str | None = None  # what follows a baseline's name, if not `name`
    questions: str = ""  # a digest of its own questions, if they are not the held-out ones
    training_noise: float = 0.02  # of a score; two trainings of one recipe differ by about this

    @property
    def sign(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return -1 if self.statistic == "perplexity" else 1


@dataclass(frozen=True)
class Score:
    values: Array  # one for each question of the set; NaN where the model has no answer
    metric: Metric
    gold: Array | None = None  # for Spearman
    groups: Array | None = None  # questions of one group are resampled together
    answered: float | None = None  # the coverage, where a missing answer counts as wrong
    validation: bool = False  # on the part that chooses, and not the one that is reported
    baselines: dict[str, "Score"] = field(default_factory=dict)  # on the same questions

    @property
    def name(self) -> str:
        return self._prefix + self.metric.name

    def baseline_name(self, baseline: str) -> str:
        return f"{baseline}_{self._prefix}{self.metric.short_name or self.metric.name}"

    @property
    def _prefix(self) -> str:
        return "validation_" * self.validation

    @property
    def coverage(self) -> float:
        known = self.answers
        return float(known.sum() / max(1, len(known))) if self.answered is None else self.answered

    @cached_property
    def value(self) -> float:
        return float(self._estimates(self.answers, resample=False)[0])

    @cached_property
    def interval(self) -> tuple[float, float]:
        """95%, by the percentile bootstrap."""
        return _central(self._estimates(self.answers, resample=True))

    @property
    def answers(self) -> Array:
        """Whether the model has an answer, for each question."""
        return np.isfinite(self.values)

    def only(self, asked: Array) -> "Score":
        """The score on the questions where `asked` is true."""
        if not (self.answers & ~asked).any():
            return self
        baselines = {name: score.only(asked) for name, score in self.baselines.items()}
        return replace(self, values=np.where(asked, self.values, np.nan), baselines=baselines)

    def lead_over(self, other: "Score") -> tuple[float, float]:
        """A 95% interval for how much better this is, on the questions that both answered."""
        both = self.answers & other.answers
        lead = self._estimates(both, resample=True) - other._estimates(both, resample=True)
        return _central(self.metric.sign * lead)

    def clear_lead(self, other: "Score") -> int:
        """1 or -1 if it is better or worse beyond the noise of questions and training, or 0."""
        low, high = self.lead_over(other)
        margin = self.metric.training_noise * abs(other.value)
        return 1 if low > margin else -1 if high < -margin else 0

    def compared_with(self, other: "Score") -> str:
        words = {1: "clearly better than", 0: "within noise of", -1: "clearly worse than"}
        return words[self.clear_lead(other)]

    @property
    def strongest_baseline(self) -> str | None:
        return min(self.baselines, key=lambda name: self.baselines[name].sort_key, default=None)

    @property
    def sort_key(self) -> float:
        """The best score sorts first, and one with no answers last."""
        return -self.metric.sign * self.value if np.isfinite(self.value) else np.inf

    def _estimates(self, known: Array, resample: bool) -> Array:
        """The seed is fixed, so two scores of the same questions get the same resamples."""
        values, random = self.values[known], np.random.default_rng(0)
        if len(values) < (3 if self.metric.statistic == "spearman" else 1):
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
        return np.exp(np.minimum(means, 700)) if self.metric.statistic == "perplexity" else means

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


def by_name(scores: Iterable[Score]) -> dict[str, Score]:
    """Of two with the same name, the first stays."""
    named: dict[str, Score] = {}
    for score in scores:
        named.setdefault(score.name, score)
    return named


def with_baselines(own: list[Score], baselines: dict[str, list[Score]], part: Part) -> list[Score]:
    """Joins a model's scores on a part to each baseline's, which come in the same order."""
    return [
        replace(
            score,
            validation=part == "validation",
            baselines={name: scores[at] for name, scores in baselines.items()},
        )
        for at, score in enumerate(own)
    ]


def flattened(scores: dict[str, Score]) -> dict[str, Score]:
    """With each baseline's score under a name of its own."""
    return scores | {
        score.baseline_name(name): baseline
        for score in scores.values()
        for name, baseline in score.baselines.items()
    }


def flat_metrics(scores: dict[str, Score]) -> dict[str, float]:
    """NAME, NAME_low, NAME_high and NAME_coverage, as far as they are defined."""
    return {
        name if part == "value" else f"{name}_{part}": number
        for name, score in flattened(scores).items()
        for part, number in score.summary().items()
        if np.isfinite(number)
    }
