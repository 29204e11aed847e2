"""Commands that use a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pipelines.cli.output import print_json, print_table, remark, say

if TYPE_CHECKING:
    from w2v.models.base import Model

Reference = Annotated[
    str | None,
    Option(
        "--model",
        help="CORPUS (its champion), CORPUS/VARIANT, a model folder or a vectors file. "
        "Default: the champion, or without one the latest run's best.",
    ),
]
Count = Annotated[int, Option("--k", "-k", min=1, help="How many to show.")]


def open_named(reference: str | None) -> "Model":
    from pipelines.promotion.references import open_model
    from pipelines.workspace.folder import Workspace

    opened = open_model(reference, Workspace.current())
    remark(f"Using {opened.description}.")
    return opened.model


def print_ranked(
    model: "Model", measure: str, ranked: list[tuple[str, float]], digits: str = ".3f"
) -> None:
    labelled = bool(model.vocabulary.lexicon.labels)
    rows = [
        [word, *[model.label(word) or ""] * labelled, format(value, digits)]
        for word, value in ranked
    ]
    print_table([model.kind.token, *["label"] * labelled, measure], rows, words=1 + labelled)


def similar(word: str, model: Reference = None, k: Count = 10) -> None:
    """Show a word's nearest neighbours."""
    opened = open_named(model)
    print_ranked(opened, "cosine", opened.similar(word, k))


def analogy(a: str, b: str, c: str, model: Reference = None, k: Count = 10) -> None:
    """A is to B as C is to what?"""
    opened = open_named(model)
    print_ranked(opened, "cosine", opened.analogy(a, b, c, k))


def shift(
    old: Annotated[str, Argument(help="The earlier model, named as for --model.")],
    new: Annotated[str, Argument(help="The later model.")],
    k: Count = 50,
    as_json: Annotated[bool, Option("--json", help="Print only a list of results.")] = False,
) -> None:
    """Show the words whose meaning moved most, beyond what their frequency explains."""
    import w2v

    before, after = open_named(old), open_named(new)
    rows = w2v.shift(before, after, k).to_dict("records")
    if as_json:
        print_json(rows)
        return

    def names(words: list[str]) -> str:
        return ", ".join(after.label(word) or before.label(word) or word for word in words)

    cells = [
        [
            *map(names, ([r["word"]], r["before"], r["after"])),
            f"{r['score']:.1f}",
            f"{r['cosine']:.2f}",
        ]
        for r in rows
    ]
    print_table([after.kind.token, "before", "after", "score", "cosine"], cells, words=3)
    say("A score counts standard deviations from the usual cosine. Noise alone can reach 5.", "dim")


def evaluate(
    files: Annotated[
        list[str], Argument(help="Benchmark files, names of standard sets, or lists of pairs.")
    ],
    model: Reference = None,
    as_json: Annotated[bool, Option("--json", help="Print only a list of results.")] = False,
) -> None:
    """Score a model, or another tool's vectors, on similarity, analogy or synonym sets."""
    from math import isfinite

    from evaluation.leaderboard import format_number
    from evaluation.tasks.benchmark_files import read_benchmarks
    from evaluation.tasks.benchmarks import Similarity

    benchmarks, opened = read_benchmarks(files), open_named(model)
    scores: list[dict[str, Any]] = []
    pairs: list[dict[str, Any]] = []
    for benchmark in benchmarks:
        for name, score in benchmark.score(opened).items():
            scores.append({"name": name, **score.summary(), "questions": len(score.values)})
        if isinstance(benchmark, Similarity) and benchmark.gold is None:
            for pair, cosine in zip(
                benchmark.pairs, benchmark.cosines(opened).tolist(), strict=True
            ):
                pairs.append({"name": benchmark.name, "words": pair, "cosine": cosine})
    if as_json:
        print_json(
            [
                {k: None if isinstance(v, float) and not isfinite(v) else v for k, v in row.items()}
                for row in scores + pairs
            ]
        )
        return
    if scores:
        rows = [
            [
                s["name"],
                *(format_number(s[part], like=1) for part in ("value", "low", "high")),
                f"{s['coverage']:.0%} of {s['questions']:,}",
            ]
            for s in scores
        ]
        print_table(["score", "value", "95% from", "to", "coverage"], rows)
    if pairs:
        rows = [
            [*p["words"], f"{p['cosine']:.3f}" if isfinite(p["cosine"]) else "unknown word"]
            for p in pairs
        ]
        print_table(["word", "word", "cosine"], rows, words=2)


def export(
    file: Annotated[
        Path,
        Argument(help="NAME.bin, NAME.parquet, NAME.tsv for the projector; any other is text."),
    ],
    model: Reference = None,
    format: Annotated[
        str | None,
        Option(help="text, binary, parquet, projector, or quantised for a small folder."),
    ] = None,
) -> None:
    """Write the vectors for gensim, word2vec.c, a warehouse or the TensorBoard projector."""
    from evaluation.soundness import same_space
    from pipelines.project.file import refuse_within_a_source
    from pipelines.promotion.references import current_champion, open_champion, open_model
    from pipelines.workspace.folder import Workspace
    from w2v.vectors.alignment import align

    workspace = Workspace.current()
    refuse_within_a_source(file, workspace)
    opened, description, corpus = open_model(model, workspace)
    if champion := corpus and current_champion(workspace, corpus):
        served = open_champion(champion).model
        if same_space(opened, served).passed:
            opened, description = align(opened, served), f"{description}, in the champion's space"
    if format in ("quantised", "quantized"):
        opened.save(file, quantised=True)
    else:
        opened.export(file, format)
    text = f"Wrote {len(opened.words):,} vectors of {description}, to {file}."
    (say if file.is_file() or file.is_dir() else remark)(text)  # a pipe may be standard output


def neighbours(
    file: Annotated[Path, Argument(help="The table to write: CSV, TSV, JSON Lines or Parquet.")],
    model: Reference = None,
    k: Count = 10,
    exact: Annotated[
        bool | None,
        Option("--exact/--approximate", help="Default: with FAISS, a long search is approximate."),
    ] = None,
) -> None:
    """Write every word's or item's nearest neighbours, as a table."""
    from pipelines.project.file import refuse_within_a_source
    from pipelines.workspace.folder import Workspace
    from w2v.io.table_writing import require_replaceable, write_table

    refuse_within_a_source(file, Workspace.current())
    require_replaceable(file, ["word", "rank", "neighbour", "score"])
    opened = open_named(model)
    table = opened.neighbours(k=k, exact=exact)
    if labels := opened.vocabulary.lexicon.labels:
        table = table.assign(**{f"{n}_label": table[n].map(labels) for n in ("word", "neighbour")})
    write_table(file, table)
    text = f"Wrote the neighbours of {len(opened):,} {opened.kind.tokens} to {file}."
    (say if file.is_file() else remark)(text)


def recalibrate(
    table: Annotated[str, Argument(help="CSV, TSV, JSON Lines or Parquet.")],
    column: Annotated[str, Option(help="The column of predicted probabilities.")],
    negative_rate: Annotated[float, Option(help="The share of negatives that training kept.")],
    output: Annotated[Path, Option(help="Where to write the table.")],
    encoding: str = "utf-8",
) -> None:
    """Correct the predictions of any classifier that was trained on downsampled negatives."""
    from evaluation.calibration.prediction_tables import recalibrate_table

    recalibrate_table(table, column, negative_rate, output, encoding)
    say(f"Wrote {output}.")
