"""What must hold of a model before anyone depends on it."""

from typing import NamedTuple

import numpy as np

from evaluation.leaderboard import counterpart
from evaluation.metrics import Score
from w2v.models.base import Model
from w2v.vectors.search import unit_rows

SAMPLE = 2000
MOST_IN_ONE_DIRECTION = 0.99
MOST_WORDS_LOST = 0.25
MOST_USES_LOST = 0.1  # of the champion's text


class Check(NamedTuple):
    name: str
    passed: bool
    finding: str


def finite(model: Model) -> Check:
    passed = all(np.isfinite(np.sum(array, dtype=np.float64)) for array in model.weights.values())
    return Check("finite", passed, "Its weights are finite." if passed else "It has NaN weights.")


def not_collapsed(model: Model) -> Check:
    vectors = np.nan_to_num(unit_rows(model.vectors[:SAMPLE])).astype(np.float64)
    likeness = float(np.sum(vectors.mean(axis=0) ** 2)) if vectors.any() else 1.0
    finding = f"The mean cosine between its commonest words is {likeness:.2f}."
    return Check("not_collapsed", likeness < MOST_IN_ONE_DIRECTION, finding)


def beats_baseline(scores: dict[str, Score]) -> Check:
    """Judges on validation, by the metric that names a baseline to beat."""
    name = next((name for name, score in scores.items() if score.metric.must_beat), "")
    score = scores[counterpart(scores, name, validation=True)] if name else None
    if score is None or not np.isfinite(score.value):
        finding = "Nothing is held out to score it on. Add data, or raise `holdout`."
        return Check("beats_baseline", False, finding)
    name, baseline = score.name, score.baselines.get(score.metric.must_beat or "")
    baseline = baseline or next(iter(score.baselines.values()))  # a kind may name its own
    passed = score.lead_over(baseline)[0] > 0
    finding = (
        f"Its {name} of {score.value:.4g} is {'' if passed else 'not '}clearly better than the "
        f"baseline's {baseline.value:.4g}."
    )
    return Check("beats_baseline", passed, finding)


def keeps_vocabulary(model: Model, champion: Model) -> Check:
    lost = model.vocabulary.ids(champion.words) < 0
    uses = champion.counts[lost].sum() / champion.counts.sum()
    passed = bool(lost.mean() <= MOST_WORDS_LOST and uses <= MOST_USES_LOST)
    finding = f"It lacks {lost.sum():,} of the champion's {len(lost):,} words."
    return Check("keeps_vocabulary", passed, finding)


def split_alike(model: Model, champion: Model) -> bool:
    """If not, the champion may have been trained on what is now held out."""
    now, then = model.vocabulary.lexicon, champion.vocabulary.lexicon
    return now.cleaning == then.cleaning and now.holdout <= then.holdout


def no_worse(name: str, score: Score, champion: Score | None, fair: bool) -> Check:
    if champion is None:
        return Check("no_worse", False, f"The champion has no {name} to compare with.")
    passed = score.lead_over(champion)[1] >= 0
    finding = (
        f"Its {name} of {score.value:.4g} is {'no' if passed else 'clearly'} worse than the "
        f"champion's {champion.value:.4g} on the same data."
    )
    if not passed and not fair:
        finding += (
            " But the cleaning or `holdout` has changed, so the champion may have trained on that "
            "data. Judge for yourself, and use `w2v promote`."
        )
    return Check("no_worse", passed, finding)


def same_space(model: Model, champion: Model) -> Check:
    kind, earlier = model.vocabulary.lexicon.kind, champion.vocabulary.lexicon.kind
    if not model.can_rotate:
        finding = "Its new vectors cannot be aligned with stored ones. Use `w2v promote`."
        return Check("same_space", False, finding)
    if (model.dim, kind) == (champion.dim, earlier):
        return Check("same_space", True, f"It has the champion's {model.dim} dimensions.")
    finding = (
        f"It embeds {kind} in {model.dim} dimensions and the champion {earlier} in {champion.dim}, "
        "which would break stored vectors. Use `w2v promote` when its readers are ready."
    )
    return Check("same_space", False, finding)
