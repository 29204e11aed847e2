"""Variants side by side, with the differences that are only noise marked."""

from dataclasses import dataclass, field, replace

import numpy as np

from evaluation.metrics import Score, by_name

LEGEND = "* best   ≈ within noise of the best   ± half the 95% interval"


@dataclass(frozen=True)
class Candidate:
    name: str
    scores: dict[str, Score]
    seconds: float | None = None


@dataclass(frozen=True)
class Cell:
    score: Score | None = None
    mark: str = ""

    def __str__(self) -> str:
        return f"{self.mark} {self.value} {self.spread}".strip()

    @property
    def value(self) -> str:
        return format_number(self.score.value) if self.score else "–"

    @property
    def spread(self) -> str:
        if self.score is None or self.score.answers.sum() < 2 or not np.isfinite(self.score.value):
            return ""
        low, high = self.score.interval
        return f"±{format_number((high - low) / 2, like=self.score.value)}"


@dataclass(frozen=True)
class Leaderboard:
    metric: str  # the score that ranks: on validation, where its metric has that
    columns: list[str]
    rows: list[tuple[Candidate, list[Cell]]]  # best first
    baselines: list[tuple[Candidate, list[Cell]]] = field(default_factory=list)

    @property
    def metrics(self) -> dict[str, Score]:
        """A score for each column, which tells what the column means."""
        every = by_name(s for candidate, _ in self.rows for s in candidate.scores.values())
        return {name: every[name] for name in self.columns}

    def standing(self, name: str) -> str:
        """How a candidate did against its nearest rival and the strongest baseline."""
        scored = {c.name: c.scores[self.metric] for c, _ in self.rows if self.metric in c.scores}
        scored = {each: score for each, score in scored.items() if np.isfinite(score.value)}
        if (score := scored.get(name)) is None:
            return f"{name} has no score to be ranked by."
        place, value = list(scored).index(name), f"a {self.metric} of {format_number(score.value)}"
        text = f"{name} ranks {place + 1} of {len(scored)} with {value}"
        if len(scored) == 1:
            text = f"{name} has {value}"
        elif place == 0:
            text = f"{name} ranks first with {value}"
        for rival, other in list(scored.items())[place + 1 : place + 2]:
            gap = format_number(abs(score.value - other.value), like=score.value)
            clear = len(other.values) == len(score.values) and score.clear_lead(other)
            noise = "more than noise" if clear else "within noise, so it is a tie"
            text += f", {gap} ahead of {rival}, which is {noise}"
        if baseline := score.strongest_baseline:
            other = score.baselines[baseline]
            text += (
                f". It is {score.compared_with(other)} the strongest baseline, {baseline}, "
                f"at {format_number(other.value)}"
            )
        return f"{text}."


def format_number(value: float, like: float | None = None) -> str:
    size = abs(value if like is None else like)
    if not np.isfinite(value):
        return "–"
    if size >= 1e7:
        return f"{value:.1e}"
    return f"{value:,.{0 if size >= 100 else 1 if size >= 10 else 3 if size >= 0.1 else 4}f}"


def ranked(candidates: list[Candidate], metric: str) -> list[Candidate]:
    """Best first; one without the metric comes last."""
    return sorted(
        candidates, key=lambda c: c.scores[metric].sort_key if metric in c.scores else np.inf
    )


def counterpart(scores: dict[str, Score], name: str, validation: bool) -> str:
    """The name of the same metric's score on validation or the test, unless that part is empty."""
    alike = [n for n, s in scores.items() if s.metric == scores[name].metric and len(s.values)]
    return next((n for n in alike if scores[n].validation == validation), [*alike, name][0])


def on_same_questions(candidates: list[Candidate]) -> list[Candidate]:
    """Limits each score to the questions that all candidates answer.

    Where a benchmark has changed, the first candidate's version of it counts.
    """
    shared: list[dict[str, Score]] = [{} for _ in candidates]
    for name, first in by_name(s for c in candidates for s in c.scores.values()).items():
        scores = {at: c.scores[name] for at, c in enumerate(candidates) if name in c.scores}
        scores = {at: s for at, s in scores.items() if s.metric.questions == first.metric.questions}
        answers = [score.answers for score in scores.values() if score.answers.any()]
        alike = len({len(score.values) for score in scores.values()}) == 1
        for at, score in scores.items():
            shared[at][name] = score.only(np.all(answers, axis=0)) if alike and answers else score
    return [
        replace(c, scores={name: scores[name] for name in c.scores if name in scores})
        for c, scores in zip(candidates, shared, strict=True)
    ]


def leaderboard(candidates: list[Candidate], metric: str) -> Leaderboard:
    """Ranks candidates that were scored on the same held-out data.

    If no candidate has the metric, as when all are language models, their first score serves.
    """
    candidates = on_same_questions(candidates)
    every = by_name(score for candidate in candidates for score in candidate.scores.values())
    if every:
        metric = counterpart(
            every, metric if metric in every else next(iter(every)), validation=True
        )
    candidates = ranked(candidates, metric)
    headlines = [name for name, s in every.items() if s.metric.headline and not s.validation]
    columns = list(dict.fromkeys([metric] * (metric in every) + headlines))
    best = {name: ranked(candidates, name)[0].scores.get(name) for name in columns}

    def cell(score: Score | None, leader: Score | None) -> Cell:
        if score is None or leader is None or np.isnan(score.value) or len(candidates) == 1:
            return Cell(score)
        if score is leader:
            return Cell(score, "*")
        same_questions = len(score.values) == len(leader.values)
        return Cell(score, "≈" if same_questions and leader.clear_lead(score) <= 0 else "")

    rows = [(c, [cell(c.scores.get(name), best[name]) for name in columns]) for c in candidates]
    names = dict.fromkeys(name for c in columns for name in every[c].baselines)
    baselines = [
        (Candidate(f"{name} baseline", {}), [Cell(every[c].baselines.get(name)) for c in columns])
        for name in names
    ]
    return Leaderboard(metric, columns, rows, baselines)
