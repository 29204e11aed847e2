"""Variants side by side, with the differences that are only noise marked."""

from dataclasses import dataclass, field

import numpy as np

from evaluation.scores import Score

BASELINES = ("unigram", "ngram", "popularity", "markov")
LEGEND = "* best   ≈ within noise of the best (paired bootstrap, 95%)   ± half the 95% interval"
_DETAILS = ("_3cosmul", "_all", "heldout_hits_10", "hits_1", "hits_3", "validation_hits_10")


@dataclass(frozen=True)
class Contestant:
    name: str
    scores: dict[str, Score]
    seconds: float | None = None


@dataclass(frozen=True)
class Cell:
    score: Score | None = None
    mark: str = ""

    @property
    def value(self) -> str:
        return format_number(self.score.value) if self.score else "–"

    @property
    def spread(self) -> str:
        if self.score is None or not np.isfinite(self.score.value):
            return ""
        low, high = self.score.interval
        return f"±{format_number((high - low) / 2, like=self.score.value)}"


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    columns: list[str]
    rows: list[tuple[Contestant, list[Cell]]]  # best first
    baselines: list[tuple[Contestant, list[Cell]]] = field(default_factory=list)


def format_number(value: float, like: float | None = None) -> str:
    size = abs(value if like is None else like)
    if not np.isfinite(value):
        return "–"
    if size >= 1e7:
        return f"{value:.1e}"
    return f"{value:,.{0 if size >= 100 else 1 if size >= 10 else 3 if size >= 0.1 else 4}f}"


def baseline_of(metric: str, baseline: str) -> str:
    """The name of that baseline's score for a metric."""
    prefix = "next_word_" if baseline == "ngram" else "heldout_" if baseline == "unigram" else ""
    return f"{baseline}_{metric.removeprefix(prefix)}" if metric.startswith(prefix) else ""


def ranked(contestants: list[Contestant], metric: str) -> list[Contestant]:
    """Best first; one without the metric comes last."""
    return sorted(
        contestants, key=lambda c: -c.scores[metric].merit if metric in c.scores else np.inf
    )


def leaderboard(contestants: list[Contestant], metric: str, comparable: bool = True) -> Leaderboard:
    """Only scores of the same questions are `comparable` for noise.

    If no contestant has the metric, as when all are language models, their first score serves.
    """
    names = dict.fromkeys(name for c in contestants for name in c.scores)
    metric = metric if metric in names else next(iter(names), metric)
    contestants = ranked(contestants, metric)
    headlines = [
        n
        for n in names
        if "/" not in n and not n.startswith(BASELINES) and not n.endswith(_DETAILS)
    ]
    columns = list(dict.fromkeys([metric] * (metric in names) + headlines))
    best = {name: ranked(contestants, name)[0].scores.get(name) for name in columns}

    def cell(score: Score | None, leader: Score | None) -> Cell:
        if score is None or leader is None or not comparable or len(contestants) == 1:
            return Cell(score)
        if score is leader:
            return Cell(score, "*" if np.isfinite(score.value) else "")
        same_questions = len(score.values) == len(leader.values)
        return Cell(score, "≈" if same_questions and leader.lead_over(score)[0] <= 0 else "")

    rows = [(c, [cell(c.scores.get(name), best[name]) for name in columns]) for c in contestants]
    every = {name: score for c in reversed(contestants) for name, score in c.scores.items()}
    baselines = [
        (
            Contestant(f"{name} baseline", {}),
            [Cell(every.get(baseline_of(c, name))) for c in columns],
        )
        for name in BASELINES
        if comparable and any(baseline_of(column, name) in every for column in columns)
    ]
    return Leaderboard(metric, columns, rows, baselines)
