"""The table of runs that our addresses open: a view that MLflow keeps with the experiment."""

import json
from typing import Any

from evaluation.leaderboard import Leaderboard
from pipelines.tracking.registry import Version
from pipelines.tracking.runs import HELDOUT, SHOWN, Runs, search_runs
from pipelines.tracking.store import CORPUS_TAG

MARK = "champion"  # a tag that only the champion's run has
MOST_COLUMNS = 8  # of settings, and of scores
_SHOWN_RUNS = f"tags.`{SHOWN}` = 'yes'"
_VIEW = "leaderboard"
_VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"


def table_address(runs: Runs) -> str:
    if _VIEW_TAG not in runs.client.get_experiment(runs.experiment).tags:
        _save_view(runs, {})  # until there are scores
    return runs.store.address(f"experiments/{runs.experiment}/runs?viewStateShareKey={_VIEW}")


def latest_data(runs: Runs) -> str | None:
    """Which held-out data the table's runs were scored on."""
    return runs.client.get_experiment(runs.experiment).tags.get(HELDOUT)


def arrange_table(runs: Runs, data: str, board: Leaderboard) -> None:
    """Shows the runs on this data, best first, with their scores and the settings that differ."""
    current = list(search_runs(runs.store, f"tags.`{HELDOUT}` = '{data}'", [runs.experiment]))
    for run in current:
        if SHOWN not in run.data.tags:
            runs.client.set_tag(run.info.run_id, SHOWN, "yes")
    params = [run.data.params for run in current if run.info.status == "FINISHED"]
    names = dict.fromkeys(name for own in params for name in own)
    differing = [name for name in names if len({own.get(name) for own in params}) > 1]
    scores = [f"metrics.`{name}`" for name in board.columns[:MOST_COLUMNS]]
    settings = [f"params.`{name}`" for name in differing[:MOST_COLUMNS]]
    columns = [f"tags.`{MARK}`", *scores[:1], *settings, *scores[1:], "metrics.`training_seconds`"]
    view: dict[str, Any] = {"searchFilter": _SHOWN_RUNS, "selectedColumns": columns}
    widths = {column: max(100, 40 + 7 * len(column.split("`")[1])) for column in columns}
    widths[columns[0]] = 140
    view |= {"columnOrder": columns, "columnWidths": widths}
    if scores:
        view |= {"orderByKey": scores[0], "orderByAsc": board.metrics[board.metric].metric.sign < 0}
    _save_view(runs, view)
    for name, value in ((HELDOUT, data), (CORPUS_TAG, "true")):
        runs.client.set_experiment_tag(runs.experiment, name, value)


def mark_champion(runs: Runs, champion: Version | None) -> None:
    """Brings the mark into line with the registry. No other run on earlier data stays in view."""
    data, shown = latest_data(runs), list(search_runs(runs.store, _SHOWN_RUNS, [runs.experiment]))
    for run in shown:
        if not champion or run.info.run_id != champion.run_id:
            outdated = [MARK, SHOWN] if data and run.data.tags.get(HELDOUT) != data else [MARK]
            for tag in run.data.tags.keys() & outdated:
                runs.client.delete_tag(run.info.run_id, tag)
    if champion and champion.run_id:
        tags = runs.client.get_run(champion.run_id).data.tags
        earlier = ", on other data" if data and tags.get(HELDOUT) != data else ""
        marks = {MARK: f"★ version {champion.number}{earlier}", SHOWN: "yes"}
        if not marks.items() <= tags.items():
            runs.store.log(champion.run_id, tags=marks)


def _save_view(runs: Runs, view: dict[str, Any]) -> None:
    runs.client.set_experiment_tag(runs.experiment, _VIEW_TAG, json.dumps(view))
