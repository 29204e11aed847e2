"""How well the held-out scores rank random variants, judged by their mean benchmark score."""

import random
from typing import Any

import numpy as np
from common import Table, arguments, benchmark_sets, encoded, quality, seconds, train
from scipy.stats import spearmanr

from evaluation.tasks.scoring import evaluate
from w2v.data.text.kind import Text

METRICS = ("heldout_similarity", "heldout_halves", "heldout_substitutes", "heldout_mrr")


def random_variant(pick: Any, epochs: list[int]) -> dict[str, Any]:
    objective = pick(["negative_sampling"] * 6 + ["hierarchical_softmax", "sampled_softmax"])
    variant = {
        "architecture": pick(["skipgram", "cbow"]),
        "objective": objective,
        "dim": pick([32, 50, 100, 100, 200, 300]),
        "window": pick([1, 2, 3, 5, 8, 12]),
        "epochs": pick(epochs),
        "subsample": pick([1e-5, 3e-5, 1e-4, 3e-4, 1e-3]),
        "learning_rate": pick([0.5, 1, 1, 1.5]) / (20 if objective == "negative_sampling" else 40),
    }
    if objective != "hierarchical_softmax":
        variant["negatives"] = pick([2, 5, 10, 15])
        variant["noise_exponent"] = pick([0.5, 0.75, 0.75, 1])
        variant["vectors"] = pick(["input", "sum", "blend"])
    if pick(range(4)) == 0:
        variant |= {"subwords": True, "min_n": pick([3, 4, 5]), "dim": min(100, variant["dim"])}
    if variant["architecture"] == "cbow":
        variant["position_weights"] = pick([False, False, True])
    return variant


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--count", type=int, default=25)
    parser.add_argument("--seed", type=int, default=4)
    parser.add_argument("--epochs", type=int, nargs="+", default=[1, 2, 3, 5, 8])
    options = parser.parse_args()
    sets, table, rows = benchmark_sets(options), Table(), []
    pick = random.Random(options.seed).choice
    with encoded(options.corpus, Text.holdout) as (_, corpus):
        for _ in range(options.count):
            model = train(corpus, **(variant := random_variant(pick, options.epochs)))
            scores = evaluate(model, corpus, parts=["validation"])
            rows.append({name: scores[f"validation_{name}"].value for name in METRICS})
            rows[-1]["mean"] = float(np.mean(list(quality(model, sets).values())))
            name = " ".join(map(str, variant.values()))
            table.row({"variant": name, "seconds": seconds(model)} | rows[-1])
    table, means = Table(), np.array([row["mean"] for row in rows])
    for name in METRICS:
        own = [row[name] for row in rows]
        correlation, behind = spearmanr(own, means)[0], means.max() - means[np.argmax(own)]
        table.row({"metric": name, "correlation": correlation, "its pick is behind by": behind})


if __name__ == "__main__":
    main()
