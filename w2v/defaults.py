"""Settings that follow the size of the corpus, unless the user sets them."""

import math
from typing import Any

from w2v.objectives import OBJECTIVES, Loss
from w2v.settings import Training

TEXT_HOLDOUT = 0.02
SESSION_HOLDOUT = 0.1
SESSION_VARIANT = {"architecture": "cbow", "objective": "sampled_softmax"}


def session_variant(values: dict[str, Any]) -> dict[str, Any]:
    """What sessions are trained with, unless the user chooses a way of training."""
    if values.keys() & {"architecture", "objective"}:
        return values
    return SESSION_VARIANT | values


def learning_rate(settings: Training, of_items: bool) -> float:
    tuned = of_items and SESSION_VARIANT.items() <= vars(settings).items()
    return 0.1 if tuned else OBJECTIVES[settings.objective].learning_rate


def min_count(tokens: int, of_items: bool) -> int:
    if of_items or tokens < 200_000:
        return 2
    return 5 if tokens < 500_000_000 else 20


def epochs(tokens: int) -> int:
    """15 at 17 million tokens. Smaller corpora gain from more, and a billion tokens need two."""
    return max(1, min(30, round(15 * math.sqrt(17e6 / tokens))))


def subsample(tokens: int) -> float:
    """Words with up to about 500 occurrences are never thinned out."""
    return float(f"{min(0.02, max(1e-4 if tokens < 1e9 else 1e-5, 200 / tokens)):.1g}")


def chosen_settings(settings: Training, tokens: int, of_items: bool) -> dict[str, Any]:
    """A value for every open setting that applies to this variant."""
    objective = OBJECTIVES[settings.objective]
    summable = settings.outputs_are_word_vectors and not settings.subwords
    choices: dict[str, Any] = {
        "window": 5,
        "epochs": epochs(tokens),
        "subsample": subsample(tokens),
        "learning_rate": learning_rate(settings, of_items),
        "vectors": "sum" if summable and not of_items else "input",
    }
    if objective.sampled:
        choices |= {"negatives": 5, "noise": "unigram"}
        if settings.noise in (None, "unigram"):
            choices["noise_exponent"] = 0.75
    if of_items:
        # The next item depends on the last few, and popular items are the ones to get right.
        choices |= {"window": 2, "subsample": 0.0, "epochs": round(4 / 3 * epochs(tokens))}
        if objective.sampled:
            choices["negatives"] = 29
    if objective.loss == Loss.HINGE:
        choices["margin"] = 1.0
    if objective.outputs == "all":
        choices["max_hours"] = 12.0
    if settings.architecture == "nnlm":
        choices |= {"window": 3, "subsample": 0.0, "hidden": settings.dim}
        choices["epochs"] = max(1, epochs(tokens) // 5)
    return {name: value for name, value in choices.items() if getattr(settings, name) is None}
