"""One experiment for each corpus, and one run for each trained variant."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evaluation.leaderboard import Candidate
from evaluation.score_files import SCORES_FILE, load_scores
from pipelines.tracking.store import Store, explained
from pipelines.workspace.cache import Stage, digest
from w2v.errors import UserError

MODEL_PATH = "model"
# Tags:
KEY = "w2v.key"  # the variant's name and all that went into its model
OWNER = "dagster.run_id"
HELDOUT = "w2v.heldout"  # runs that share it answered the same questions
METRIC = "w2v.metric"
SCHEDULED = "w2v.scheduled"
REMOVED = "w2v.model_removed"


def search_runs(
    store: Store, condition: str, experiments: list[str] | None = None
) -> Iterator[Any]:
    """Newest first."""
    experiments = experiments or [e.experiment_id for e in store.client.search_experiments()]
    page = store.client.search_runs(experiments, condition)
    yield from page
    while page.token:
        page = store.client.search_runs(experiments, condition, page_token=page.token)
        yield from page


class Runs:
    def __init__(self, store: Store, corpus: str) -> None:
        self.store, self.client, self.experiment = store, store.client, store.experiment_id(corpus)

    def finished(self, condition: str) -> list[Any]:
        return list(
            search_runs(self.store, f"status = 'FINISHED' and {condition}", [self.experiment])
        )

    def find(self, key: str) -> str | None:
        runs = [r for r in self.finished(f"tags.`{KEY}` = '{key}'") if REMOVED not in r.data.tags]
        return runs[0].info.run_id if runs else None

    def sweep(self, name: str, data: str, owner: str) -> str:
        """The parent run that groups a sweep's variants."""
        key = digest(["sweep", name, data])
        if run_id := self.find(key):
            return run_id
        with self.started(name, {KEY: key, OWNER: owner}) as run_id:
            return run_id

    @contextmanager
    def started(self, name: str, tags: dict[str, str]) -> Iterator[str]:
        run_id = self.client.create_run(self.experiment, run_name=name, tags=tags).info.run_id
        try:
            yield run_id
        except BaseException as error:
            with suppress(UserError), explained():  # if so, recovery ends it later
                self.client.set_terminated(
                    run_id, "FAILED" if isinstance(error, Exception) else "KILLED"
                )
            raise
        self.client.set_terminated(run_id)

    def log_plots(self, run_id: str, stage: Stage) -> None:
        for file in stage.folder.glob("*.png"):
            self.store.artifacts_of(run_id).log_artifact(str(file), "plots")

    def log_stage(self, run_id: str, stage: Stage, files: tuple[str, ...] = ()) -> None:
        """Its numbers, plots and these files, unless the run has them already."""
        tag = f"w2v.{stage.kind}"
        if self.client.get_run(run_id).data.tags.get(tag) != stage.key:
            self.log_plots(run_id, stage)
            for name in files:
                self.store.artifacts_of(run_id).log_artifact(str(stage.folder / name))
            self.store.log(run_id, stage.numbers, tags={tag: stage.key})

    def candidate(self, run: Any, name: str) -> Candidate:
        with tempfile.TemporaryDirectory() as scratch:
            file = self.store.artifacts_of(run.info.run_id).download_artifacts(SCORES_FILE, scratch)
            return Candidate(name, load_scores(Path(file)), run.data.metrics["training_seconds"])


def fail_runs_of(store: Store, owner: str) -> None:
    for run in list(search_runs(store, f"status = 'RUNNING' and tags.`{OWNER}` = '{owner}'")):
        store.client.set_terminated(run.info.run_id, "FAILED")
