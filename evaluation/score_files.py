"""Scores on disk, with their observations, so that runs can be compared later."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from evaluation.metrics import Metric, Score, by_name

SCORES_FILE = "scores.npz"
_ARRAYS = ("values", "gold", "groups")


def save_scores(scores: dict[str, Score], file: Path) -> None:
    arrays: dict[str, Any] = {}

    def describe(score: Score, key: str) -> dict[str, Any]:
        arrays.update({f"{key}_{n}": a for n in _ARRAYS if (a := getattr(score, n)) is not None})
        plain = {"answered": score.answered, "validation": score.validation}
        baselines = {name: describe(s, f"{key}_{name}") for name, s in score.baselines.items()}
        return plain | {"key": key, "metric": asdict(score.metric), "baselines": baselines}

    described = [describe(score, str(at)) for at, score in enumerate(scores.values())]
    np.savez_compressed(file, scores=json.dumps(described), **arrays)


def load_scores(file: Path) -> dict[str, Score]:
    with np.load(file) as saved:

        def score(key: str, metric: Any, baselines: Any, **plain: Any) -> Score:
            arrays = {name: saved.get(f"{key}_{name}") for name in _ARRAYS}
            others = {name: score(**each) for name, each in baselines.items()}
            return Score(metric=Metric(**metric), baselines=others, **arrays, **plain)

        is_version_1 = "plain" in saved
        described = json.loads(saved["plain" if is_version_1 else "scores"].item())
        return by_name(score(**d) for d in (_migrated(described) if is_version_1 else described))


def _migrated(plain: dict[str, Any]) -> list[dict[str, Any]]:
    """Format version 1 kept only names, and they told what was a baseline or a detail."""
    prefixes = {"unigram": "heldout_", "ngram": "next_word_", "popularity": "", "markov": ""}
    details = ("_3cosmul", "_all", "heldout_hits_10", "hits_1", "hits_3", "validation_hits_10")
    described: dict[str, Any] = {}
    for at, (name, (statistic, answered)) in enumerate(plain.items()):
        headline = "/" not in name and not name.endswith(details)
        metric = {"name": name, "statistic": statistic, "headline": headline}
        described[name] = {"key": str(at), "metric": metric, "answered": answered, "baselines": {}}
    for name in plain:
        baseline, _, rest = name.partition("_")
        if baseline in prefixes and (owner := described.get(prefixes[baseline] + rest)):
            owner["baselines"][baseline] = described.pop(name)
    return list(described.values())
