"""Trains variants on one corpus and scores them, on the benchmarks and on held-out data."""

from typing import Any

from common import REFERENCE, Table, arguments, benchmark_sets, encoded, quality, seconds, train

from evaluation.metrics import flattened
from evaluation.tasks.scoring import evaluate
from w2v.data.text.kind import Text
from w2v.engines.objectives import OBJECTIVES

_ANY_OBJECTIVE = {
    k: v for k, v in REFERENCE.items() if k not in ("negatives", "noise_exponent", "learning_rate")
}
SUITES: dict[str, dict[str, dict[str, Any]]] = {
    "objectives": {
        name: _ANY_OBJECTIVE
        | {"objective": name, "learning_rate": objective.learning_rate}
        | ({"noise_exponent": 0.75, "vectors": "sum"} if objective.sampled else {})
        for name, objective in OBJECTIVES.items()
        if name != "softmax"
    },
    "defaults": {
        "no settings": {},
        "`vectors: input`": {"vectors": "input"},
        "`architecture: cbow`": {"architecture": "cbow"},
        "`preset: quality`": {"preset": "quality"},
    },
    "workers": {f"{n} × 1 thread": REFERENCE | {"workers": n, "threads": 1} for n in (1, 2, 4)},
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--suite", choices=SUITES, required=True)
    options = parser.parse_args()
    sets, table = benchmark_sets(options), Table()
    with encoded(options.corpus, Text.holdout) as (_, corpus):
        for name, settings in SUITES[options.suite].items():
            model = train(corpus, **settings)
            scores = flattened(evaluate(model, corpus, parts=["test"]))
            table.row(
                {"variant": name, "seconds": seconds(model)}
                | quality(model, sets)
                | {"held-out MRR": f"{scores['heldout_mrr'].value:.4f}"}
                | {"perplexity": scores["heldout_perplexity"].value}
            )
        baseline = {"held-out MRR": f"{scores['unigram_mrr'].value:.4f}"}
        table.row(
            {"variant": "unigram", "perplexity": scores["unigram_perplexity"].value} | baseline
        )


if __name__ == "__main__":
    main()
