"""Answers a command that repeats the last one, without the seconds that Dagster and MLflow take.

That holds only while nothing has changed: the settings, the user's files, the cache, the champion,
MLflow's database and Dagster's events. Any other run in the workspace adds to those events.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pipelines.project.spec import CorpusSpec
from pipelines.run import CorpusRun, Outcome
from pipelines.stages.base import Context
from pipelines.tracking.environment import local_database, remote_uri
from pipelines.tracking.store import Store
from pipelines.workspace.databases import database_stamp
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.errors import UserError
from w2v.io.checksums import digest

NOTE = "last-command"


def _state(workspace: Workspace, runs: list[CorpusRun]) -> str | None:
    """None if a store is elsewhere, where changes cannot be seen from here."""
    if remote_uri(workspace) or os.environ.get("W2V_DAGSTER_HOME"):
        return None
    # Dagster's events, and not its runs, among which an idle daemon notes its heartbeats.
    databases = local_database(workspace), workspace.dagster_home / "history/runs/index.db"
    asked = [[run.spec.name, run.spec.experiment, run.context.inputs.fingerprint] for run in runs]
    return digest([asked, list(map(database_stamp, databases))])


def noting(workspace: Workspace, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """Passes the outcomes on, and notes them if all succeeded."""
    seen = []
    for outcome in outcomes:
        seen.append(outcome)
        yield outcome
    runs = [outcome.run for outcome in seen if outcome.run and not outcome.failures]
    with suppress(UserError, OSError):
        if len(runs) == len(seen) and (state := _state(workspace, runs)):
            corpora = [[run.memos, each.warnings] for run, each in zip(runs, seen, strict=True)]
            Results(workspace).note(NOTE, {"state": state, "corpora": corpora})


def repeated(workspace: Workspace, corpora: list[CorpusSpec]) -> list[Outcome]:
    """The outcomes that were noted, if a run would have the same. Otherwise none."""
    runs = [CorpusRun(Context(workspace, Store(workspace), spec)) for spec in corpora]
    with suppress(UserError, OSError, ValueError):  # the run will mend it, or say what is wrong
        last: Any = Results(workspace).noted(NOTE)
        if last and last["state"] == _state(workspace, runs):
            noted = list(zip(runs, last["corpora"], strict=True))
            if all(run.recall(memos) for run, (memos, _) in noted):
                return [Outcome(run, warnings, []) for run, (_, warnings) in noted]
    return []
