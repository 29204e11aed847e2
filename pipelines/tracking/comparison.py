"""Leaderboards over all of a corpus's MLflow runs."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from evaluation.leaderboard import Leaderboard, leaderboard
from pipelines.tracking.runs import (
    EXPERIMENT,
    HELDOUT,
    METRIC,
    RETIRED,
    Runs,
    variant_of,
)
from pipelines.tracking.store import Store, explained
from pipelines.tracking.table import latest_data
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.errors import UserError
from w2v.settings import unknown_name

MOST_RUNS = 200


class Comparison(NamedTuple):
    corpus: str
    boards: dict[str, Leaderboard]  # by when their data was last trained on, the latest first
    hidden: int  # runs on other data
    run_ids: set[str]  # of those that are shown


def compare_runs(workspace: Workspace, only: str | None, everything: bool) -> Iterator[Comparison]:
    """Runs that were scored on different held-out data are never ranked together."""
    with explained():
        store = Store(workspace)
        corpora = dict.fromkeys([*Results(workspace).corpora(), *store.corpora()])
        if not corpora:
            raise UserError("MLflow has no run of w2v yet. Start with `w2v run`.")
        if only and only not in corpora:
            raise UserError(unknown_name("corpus", only, corpora))
        for corpus in [only] if only else corpora:
            runs = Runs(store, corpus)
            scored, latest = runs.finished(f"tags.`{METRIC}` != ''"), latest_data(runs)
            found = [run for run in scored if RETIRED not in run.data.tags]
            found.sort(key=lambda run: run.data.tags[HELDOUT] != latest)
            groups: dict[str, list[Any]] = {}
            for run in found[:MOST_RUNS]:
                groups.setdefault(run.data.tags[HELDOUT], []).append(run)
            shown = list(groups.values())[: None if everything else 1]
            in_project = any(run.data.tags.get(EXPERIMENT) == "false" for run in found)
            boards = {_title(group): _board(runs, group, in_project) for group in shown}
            run_ids = {run.info.run_id for group in shown for run in group}
            yield Comparison(corpus, boards, len(found) - sum(map(len, shown)), run_ids)


def _title(group: list[Any]) -> str:
    started = datetime.fromtimestamp(max(run.info.start_time for run in group) / 1000)
    return f"data {group[0].data.tags[HELDOUT][:6]}, last trained on {started:%Y-%m-%d %H:%M}"


def _board(runs: Runs, group: list[Any], in_project: bool) -> Leaderboard:
    candidates = [
        runs.candidate(
            run, name + " (experiment)" * (in_project and run.data.tags.get(EXPERIMENT) == "true")
        )
        for run, name in zip(group, _names(group), strict=True)
    ]
    return leaderboard(candidates, group[0].data.tags[METRIC])


def _names(runs: list[Any]) -> list[str]:
    """Runs of one variant are told apart by the settings in which they differ, or else by id."""
    names = []
    for run in runs:
        namesakes = [other.data.params for other in runs if variant_of(other) == variant_of(run)]
        own = run.data.params.items()
        differences = [f"{k}={v}" for k, v in own if any(other.get(k) != v for other in namesakes)]
        names.append(" ".join([variant_of(run), *differences]))
    uses = Counter(names)
    return [
        f"{n} {r.info.run_id[:6]}" if uses[n] > 1 else n for n, r in zip(names, runs, strict=True)
    ]
