"""How the CPU engine's speed grows with threads, on long lines and on short sessions."""

import tempfile
from pathlib import Path

from common import REFERENCE, Table, arguments, benchmark_sets, encoded, quality, seconds, train
from synthetic import planted_corpus

from w2v.data.corpus import Corpus
from w2v.resources import usable_cores

SESSIONS = {"tokens": 20_000_000, "words": 100_000, "line": 6}
CASES = {"skip-gram": {}, "CBOW": {"architecture": "cbow"}}


def measure(table: Table, name: str, corpus: Corpus, threads: list[int], sets: list) -> None:
    for case, settings in CASES.items():
        speeds = []
        for count in threads:
            epochs = REFERENCE["epochs"] if count == threads[-1] else min(count, 5)
            model = train(
                corpus, device="cpu", **REFERENCE | settings | {"threads": count, "epochs": epochs}
            )
            speeds.append(int(model.counts.sum()) * epochs / seconds(model) / 1e6)
            row = {"corpus": name, "case": case, "threads": count, "epochs": epochs}
            row |= {"M words/s": speeds[-1], "times the first": speeds[-1] / speeds[0]}
            scores = quality(model, sets) if count == threads[-1] else {}
            table.row(row | {each.name: scores.get(each.name, "") for each in sets})


def main() -> None:
    parser = arguments(__doc__)
    doublings = [1 << power for power in range(usable_cores().bit_length())]
    parser.add_argument("--threads", type=int, nargs="+", default=doublings)
    options, table = parser.parse_args(), Table()
    with encoded(options.corpus) as (_, corpus):
        measure(table, "text", corpus, options.threads, benchmark_sets(options))
    with tempfile.TemporaryDirectory() as scratch:
        measure(table, "sessions", planted_corpus(Path(scratch), **SESSIONS), options.threads, [])


if __name__ == "__main__":
    main()
