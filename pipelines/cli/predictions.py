"""Commands that ask a model what comes next."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pipelines.cli.output import complain, remark, say
from pipelines.cli.queries import Count, Reference, open_named, print_ranked

if TYPE_CHECKING:
    from w2v.models.base import Model

_IDS = "An id, or a file of ids. May be given several times."
Among = Annotated[list[str] | None, Option(help=f"Only these. {_IDS}")]
Exclude = Annotated[list[str] | None, Option(help=f"Never these. {_IDS}")]
Repeats = Annotated[
    bool | None,
    Option("--repeats/--no-repeats", help="Also items of the session, or known facts."),
]
LEAST_COUNT_FOR_LIFT = 20  # the lift of rarer words is mostly noise


def _ids(model: "Model", given: list[str] | None) -> list[str]:
    from w2v.models.recommending import listed_ids
    from w2v.vectors.keys import listed

    ids = []
    for each in given or ():
        is_file = each not in model and Path(each).is_file()
        ids += (own := listed(listed_ids(model, Path(each) if is_file else each)))
        if own and not len(model.rows_of(own)):
            complain(f"The model knows no {model.kind.token} in `{each}`.", "Warning")
    return ids


def _filters(model: "Model", among: Among, exclude: Exclude, repeats: Repeats) -> dict[str, Any]:
    return {
        "among": among and _ids(model, among),
        "exclude": _ids(model, exclude),
        "repeats": repeats,
    }


def predict(
    words: Annotated[
        list[str],
        Argument(
            help="Context words, a session so far, a head and a relation, or a relation and a tail."
        ),
    ],
    model: Reference = None,
    k: Count = 10,
    among: Among = None,
    exclude: Exclude = None,
    repeats: Repeats = None,
) -> None:
    """Show what is likely near these words, or next in a session, by recalibrated probability."""
    opened = open_named(model)
    ranked = opened.recommend(*words, k=k, **_filters(opened, among, exclude, repeats))
    if ranked.popular:
        say("The model knows none of these items, so it shows the most popular.")
    print_ranked(opened, opened.measure, ranked, ".4f")
    if not (opened.kind.opaque or among or exclude):  # a text's likeliest words are stop words
        lift = opened.predict(words) / (opened.counts / opened.counts.sum())
        steady = lift[opened.counts >= min(LEAST_COUNT_FOR_LIFT, opened.counts[len(lift) // 2])]
        say()
        print_ranked(opened, "lift over its frequency", list(steady.nlargest(k).items()), ",.1f")


def recommend(
    events: Annotated[str, Argument(help="Events, with the columns that the model learnt from.")],
    output: Annotated[Path, Option(help="The table to write: CSV, TSV, JSON Lines or Parquet.")],
    model: Reference = None,
    k: Count = 10,
    among: Among = None,
    exclude: Exclude = None,
    repeats: Repeats = None,
) -> None:
    """Write the next items for every session of a table."""
    from pipelines.project.file import refuse_within_a_source
    from pipelines.workspace.folder import Workspace
    from w2v.io.table_writing import require_replaceable, write_table

    refuse_within_a_source(output, Workspace.current())
    require_replaceable(output, ["session", "rank", "item", "probability"])
    opened = open_named(model)
    table = opened.recommend_many(events, k, **_filters(opened, among, exclude, repeats))
    write_table(output, table)
    sessions, popular = (each["session"].nunique() for each in (table, table[table["popular"]]))
    text = f"Wrote recommendations for {sessions:,} sessions to {output}."
    text += f" {popular:,} had no known item, and got the most popular." * bool(popular)
    (say if output.is_file() else remark)(text)
