"""One experiment for each corpus, and one run for each trained variant."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evaluation.leaderboard import Candidate
from evaluation.score_files import SCORES_FILE, load_scores
from pipelines.messages import explanation
from pipelines.tracking.store import Store, explained
from pipelines.workspace.cache import Entry
from w2v.errors import UserError
from w2v.io.checksums import digest

# Tags:
KEY = "w2v.key"  # the variant's name, and which training made its model
MODEL_KEY = "w2v.model"  # the key of its model's stage
VARIANT, SWEEP, NUMBER = "w2v.variant", "w2v.sweep", "w2v.number"
SHOWN = "w2v.latest"  # it is in the table that our addresses open
WORKSPACE = "w2v.workspace"
OWNER = "dagster.run_id"
HELDOUT = "w2v.heldout"  # runs that share it answered the same questions
METRIC = "w2v.metric"
SCHEDULED, EXPERIMENT = "w2v.scheduled", "w2v.experiment"
REMOVED = "w2v.model_removed"
RETIRED = "w2v.artifacts_removed"
VERDICT = "w2v.champion"  # what was once decided on it. Only the registry says who the champion is.
ERROR = "w2v.error"
PARENT, OUTCOME = "mlflow.parentRunId", "w2v.outcome"  # of a search's trial
_LABEL = "w2v.label"  # a digest, which can stand in a query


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


def variant_of(run: Any) -> str:
    return str(run.data.tags.get(VARIANT, run.info.run_name))


class Runs:
    def __init__(self, store: Store, corpus: str) -> None:
        self.store, self.client, self.corpus = store, store.client, corpus
        self.experiment = store.experiment_id(corpus)

    def finished(self, condition: str) -> list[Any]:
        return list(
            search_runs(self.store, f"status = 'FINISHED' and {condition}", [self.experiment])
        )

    def own(self, condition: str = "") -> list[Any]:
        """The runs that this workspace made, which alone it may change."""
        runs = search_runs(self.store, condition, [self.experiment])
        if not self.store.remote:
            return list(runs)
        return [r for r in runs if r.data.tags.get(WORKSPACE) == self.store.workspace.identity]

    def find(self, key: str) -> str | None:
        runs = self.own(f"status = 'FINISHED' and tags.`{KEY}` = '{key}'")
        return next((run.info.run_id for run in runs if REMOVED not in run.data.tags), None)

    @contextmanager
    def started(self, label: str, tags: dict[str, str], numbered: bool = True) -> Iterator[str]:
        """A variant's later runs are numbered, so that no two have the same name."""
        same = f"tags.`{_LABEL}` = '{digest(label)}'"
        earlier = self.client.search_runs([self.experiment], same, max_results=1)
        number = 1 + sum(int(run.data.tags[NUMBER]) for run in earlier)
        own = {WORKSPACE: self.store.workspace.identity, _LABEL: digest(label), NUMBER: str(number)}
        name = f"{label} #{number}" if earlier and numbered else label
        run_id = self.client.create_run(self.experiment, run_name=name, tags=tags | own).info.run_id
        try:
            with explained():
                yield run_id
        except BaseException as error:
            with suppress(UserError), explained():  # if MLflow is down, recovery ends it later
                failed = isinstance(error, Exception)
                self.client.set_terminated(run_id, "FAILED" if failed else "KILLED")
                if failed:
                    self.store.log(run_id, tags={ERROR: explanation(error) or repr(error)})
            raise
        self.client.set_terminated(run_id)

    def log_plots(self, run_id: str, entry: Entry) -> None:
        for file in entry.folder.glob("*.png"):
            self.store.artifacts_of(run_id).log_artifact(str(file), "plots")

    def log_entry(self, run_id: str, entry: Entry, file: str, more: Callable[[], None]) -> None:
        """Logs its plots, one of its files and `more`, unless the run has them already."""
        kind, _, key = entry.name.partition("/")
        if self.client.get_run(run_id).data.tags.get(f"w2v.{kind}") != key:
            self.log_plots(run_id, entry)
            self.store.artifacts_of(run_id).log_artifact(str(entry.folder / file))
            more()
            self.store.log(run_id, tags={f"w2v.{kind}": key})

    def candidate(self, run: Any, name: str) -> Candidate:
        with tempfile.TemporaryDirectory() as scratch:
            file = self.store.artifacts_of(run.info.run_id).download_artifacts(SCORES_FILE, scratch)
            return Candidate(name, load_scores(Path(file)), run.data.metrics["training_seconds"])


def fail_runs_of(store: Store, owner: str, corpus: str) -> None:
    """Ends what a Dagster run left running, of one corpus or of all."""
    experiments = [store.experiment_id(corpus)] if corpus else None
    running = f"status = 'RUNNING' and tags.`{OWNER}` = '{owner}'"
    for run in list(search_runs(store, running, experiments)):
        store.client.set_terminated(run.info.run_id, "FAILED")
