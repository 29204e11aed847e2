"""What an update and quantising cost in quality, and whether `shift` finds swapped words."""

import tempfile
from pathlib import Path

import numpy as np
from common import MIN_COUNT, REFERENCE, Table, arguments, benchmark_sets, encoded, quality

import w2v
from evaluation.tasks.benchmarks import Benchmark
from w2v.data.vocabulary import Vocabulary
from w2v.vectors.search import unit_rows

SETTINGS = REFERENCE | {"min_count": MIN_COUNT}
PAIRS, TOP = 20, 50


def only(model: w2v.Model, words: list[str]) -> w2v.Model:
    return w2v.Model(Vocabulary(words, np.ones(len(words))), {"inputs": model[words]})


def updating(lines: list[list[str]], sets: list[Benchmark], folder: Path) -> None:
    """The last eleventh is the new text. Scores are on the old words."""
    cut, table = len(lines) * 10 // 11, Table()
    old = w2v.train(lines[:cut], **SETTINGS)
    old.save(folder / "whole")
    old.save(folder / "small", quantised=True)
    models = {
        "old": old,
        "updated": old.update(lines[cut:]),
        "trained on all": w2v.align(w2v.train(lines, **SETTINGS), old),
        "old, quantised": w2v.load(folder / "small"),
    }
    for name, model in models.items():
        cosine = float((unit_rows(model[old.words]) * unit_rows(old.vectors)).sum(axis=1).mean())
        scores = quality(only(model, old.words), sets)
        table.row({"model": name, "words": len(model), "cosine with old": cosine} | scores)
    whole, small = (
        sum(f.stat().st_size for f in (folder / n).iterdir()) for n in ("whole", "small")
    )
    print(f"\nQuantised, it takes {small / 1e6:.1f} MB, against {whole / 1e6:.1f} MB.")


def shifting(lines: list[list[str]]) -> None:
    """Random words, of at least a given count in both halves, swap places in the second half."""
    first, second, table = lines[: len(lines) // 2], lines[len(lines) // 2 :], Table()
    before, after = w2v.train(first, **SETTINGS), w2v.train(second, **SETTINGS)
    for least in (200, 50, 20):
        counts = (set(m.words[: np.sum(m.counts >= least)]) for m in (before, after))
        chosen = np.random.default_rng(least).permutation(sorted(set.intersection(*counts)))
        swaps = dict(zip(chosen[: 2 * PAIRS], chosen[2 * PAIRS - 1 :: -1].tolist(), strict=True))
        swapped = w2v.train(([swaps.get(w, w) for w in line] for line in second), **SETTINGS)
        found = int(w2v.shift(before, swapped, TOP).word.isin(swaps).sum())
        table.row({"least count": least, f"of {2 * PAIRS} in the top {TOP}": found})


def main() -> None:
    options = arguments(__doc__).parse_args()
    with encoded(options.corpus) as (prepared, _), tempfile.TemporaryDirectory() as scratch:
        whole = prepared.part("train").lines()
        lines = [line[at : at + 1000] for line in whole for at in range(0, len(line), 1000)]
        updating(lines, benchmark_sets(options), Path(scratch))
        shifting(lines)


if __name__ == "__main__":
    main()
