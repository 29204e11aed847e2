"""Times and scores every engine on the best device that it has, at the reference settings.

On the CPU, torch gets the batch size that it would get on a GPU, so its quality is a GPU's. It
fails if a tensor engine scores clearly below the CPU kernel. Needs neither Dagster nor MLflow.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from common import (
    REFERENCE,
    Table,
    arguments,
    benchmark_sets,
    encoded,
    measured,
    quality,
    seconds,
    train,
)
from synthetic import planted_corpus, topic_purity

from w2v.data.corpus import Corpus
from w2v.models.base import Model
from w2v.models.families import make_plan

TOLERANCE = 0.03
CASES = {
    f"{architecture}-{name}": {"architecture": architecture} | settings
    for name, settings in {"100": {}, "300": {"dim": 300}, "subwords": {"subwords": True}}.items()
    for architecture in ("skipgram", "cbow")
}
SETTINGS = REFERENCE | {"vectors": "input", "threads": None}
SYNTHETIC_WORDS = 1_000_000
CUDA = torch.cuda.is_available()
DEVICE = "cuda" if CUDA else "mps" if torch.backends.mps.is_available() else "cpu"


def compare(
    table: Table,
    engines: list[str],
    case: str,
    corpus: Corpus,
    settings: dict[str, Any],
    score: Callable[[Model], dict[str, float]],
) -> bool:
    """Prints a row for each engine. Returns whether all come close to the first one's scores."""
    standard, close = None, True
    for engine in engines:
        started, device = time.perf_counter(), "cpu" if engine == "numba" else DEVICE
        model = train(corpus, engine=engine, device=device, **SETTINGS | settings)
        wall = time.perf_counter() - started
        speed = int(model.counts.sum()) * len(model.history) / seconds(model)
        row = {"case": case, "engine": engine, "batch": model.settings.batch_size or ""}
        row |= {"seconds": wall, "M words/s": speed / 1e6, "ceiling": ""}
        if engine == "triton":
            from ceiling import ceiling

            row["ceiling"] = ceiling(corpus, make_plan(corpus.vocabulary, model.settings)) / 1e6
        scores = score(model)
        standard = standard or scores
        close &= all(scores[name] >= standard[name] - TOLERANCE for name in scores)
        table.row(row | {"loss": model.history.loss.iloc[-1]} | scores)
    return close


def from_a_cold_start(source: str) -> None:
    """`device: auto` should never take longer than `cpu`. Each runs twice, to fill the caches."""
    table = Table()
    for device in ("cpu", "auto"):
        command = [sys.executable, "-c", f"import w2v; w2v.train({source!r}, device={device!r})"]
        measured(command)
        table.row({"device": device, "`w2v.train`, seconds": measured(command)[0]})


def main() -> None:
    parser = arguments(__doc__)
    names, engines = [*CASES, "synthetic"], ["numba", "torch", "triton"]
    parser.add_argument("--cases", nargs="+", choices=names, default=names)
    parser.add_argument("--engines", nargs="+", choices=engines, default=engines[: 2 + CUDA])
    parser.add_argument("--tokens", type=float, default=1e9, help="of the synthetic corpus")
    options, verdicts = parser.parse_args(), []
    print(f"torch {torch.__version__} on {torch.cuda.get_device_name() if CUDA else DEVICE}")
    if cases := [case for case in options.cases if case in CASES]:
        table, score = Table(), partial(quality, sets=benchmark_sets(options))
        with encoded(options.corpus) as (_, corpus):
            verdicts += [compare(table, options.engines, c, corpus, CASES[c], score) for c in cases]
    if "synthetic" in options.cases:
        with tempfile.TemporaryDirectory() as scratch:
            corpus = planted_corpus(Path(scratch), int(options.tokens), SYNTHETIC_WORDS)
            verdicts.append(
                compare(
                    Table(),
                    options.engines,
                    "synthetic",
                    corpus,
                    {"epochs": 1},
                    lambda model: {"topic purity": topic_purity(model)},
                )
            )
    if CUDA:
        from_a_cold_start(options.corpus)
    raise SystemExit(not all(verdicts))


if __name__ == "__main__":
    main()
