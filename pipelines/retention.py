"""Bounds the disk that a workspace takes. It removes only what this workspace made."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.recovery import leases
from pipelines.tracking.logged_models import remove_models
from pipelines.tracking.registry import Registry
from pipelines.tracking.runs import (
    HELDOUT,
    MODEL_KEY,
    OWNER,
    REMOVED,
    RETIRED,
    SCHEDULED,
    Runs,
    variant_of,
)
from pipelines.tracking.store import Store, explained
from pipelines.workspace.cache import entries
from pipelines.workspace.folder import Workspace
from pipelines.workspace.pins import pinned
from pipelines.workspace.results import Results
from w2v.errors import UserError
from w2v.io.files import PARTIAL, remove

if TYPE_CHECKING:
    from dagster import DagsterInstance, DagsterRun

SCHEDULE_TAG = "dagster/schedule_name"


def disk_use(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@contextmanager
def _busy_corpora(workspace: Workspace, own_run: str = "") -> Iterator[set[str]]:
    """Those that another run is working on. None can start meanwhile."""
    with workspace.lock("leases"):
        yield {
            each.corpus for each in leases(workspace) if each.is_alive and each.run_id != own_run
        }


def _removable(store: Store, corpus: str, runs: list[Any]) -> Iterator[tuple[str, list[str]]]:
    """Not a variant's latest, nor a run with an alias or with a version that a person registered.

    It yields each run's id with the addresses of its versions, which it has deleted.
    """
    latest = {result.run_id for result in Results(store.workspace).variants()}
    aliased = set(Registry(store, corpus).aliases().values())
    for run in (run for run in runs if run.info.run_id not in latest):
        versions = store.client.search_model_versions(f"run_id = '{run.info.run_id}'")
        if all(
            v.name == corpus and MODEL_KEY in v.tags and str(v.version) not in aliased
            for v in versions
        ):
            for version in versions:
                store.client.delete_model_version(corpus, version.version)
            yield run.info.run_id, [f"models:/{corpus}/{v.version}" for v in versions]


def clean(workspace: Workspace, keep: int) -> list[str]:
    """Keeps what is pinned in the cache, and the newest logged models of each variant.

    The cache goes first, since that needs no room on the disk. Returns the versions that went.
    """
    with _busy_corpora(workspace) as busy:
        if busy:
            raise UserError("A run is going on in this workspace. Clean once it has finished.")
        kept = pinned(workspace)
        for entry, folder in list(entries(workspace)):
            if entry.name not in kept:
                entry.remove()
            if folder.name.startswith(PARTIAL):
                remove(folder)
        for pattern in (f"{PARTIAL}????????-*", f"checkpoints/checkpoint-{'[0-9a-f]' * 16}.npz"):
            for leftover in list(workspace.root.glob(pattern)):
                remove(leftover)
        store, removed = Store(workspace), []
        with explained():
            for corpus in Results(workspace).corpora():
                old = _beyond_the_newest(store, corpus, keep)
                for run_id, versions in _removable(store, corpus, old):
                    remove_models(store, run_id)
                    store.log(run_id, tags={REMOVED: "true"})
                    removed += versions
    return removed


def _beyond_the_newest(store: Store, corpus: str, keep: int) -> list[Any]:
    """Of each variant's runs that still have their model."""
    seen, old = Counter[str](), []
    for run in Runs(store, corpus).own(f"status != 'RUNNING' and tags.`{HELDOUT}` != ''"):
        if REMOVED not in run.data.tags:
            seen[variant_of(run)] += run.info.status == "FINISHED"
            if seen[variant_of(run)] > keep or run.info.status != "FINISHED":
                old.append(run)
    return old


def retire_scheduled(
    store: Store,
    instance: "DagsterInstance",
    current: "DagsterRun",
    corpus: str,
    keep: int,
    failed: bool,
) -> None:
    """Removes what the schedule's runs before the newest `keep` made.

    Failed runs are counted apart, so that a bad night does not push the good ones out. While
    another run of the corpus is going on, the removal is left to the next one.
    """
    from dagster import RunsFilter

    workspace = store.workspace
    runs = instance.get_runs(RunsFilter(tags={SCHEDULE_TAG: current.tags[SCHEDULE_TAG]}))
    good, bad = list[str](), list[str]()
    for run in runs:
        if run.is_finished or run.run_id == current.run_id:
            succeeded = not failed if run.run_id == current.run_id else run.is_success
            (good if succeeded else bad).append(run.run_id)
    recent = {*good[:keep], *bad[:keep]}
    with _busy_corpora(workspace, current.run_id) as busy:
        if corpus in busy:
            return
        kept = pinned(workspace)
        for entry, folder in list(entries(workspace)):
            if folder != entry.folder or entry.name.startswith("download/"):
                unwanted = not busy and (entry.name not in kept or folder.name.startswith(PARTIAL))
            else:
                owner, run_id = entry.manifest.get("scheduled_run", [None, None])
                unwanted = owner == corpus and run_id not in recent and entry.name not in kept
            if unwanted:
                remove(folder)
                remove(workspace.lock_file(entry.name))
    for run_id in [*good[keep:], *bad[keep:]]:
        instance.delete_run(run_id)
        # With SQLite, each run has a database of its own, which Dagster only empties.
        for file in Path(instance.root_directory).glob(f"history/runs/{run_id}.db*"):
            file.unlink()
        remove(Path(instance.storage_directory(), run_id))
    with suppress(UserError), explained():  # if MLflow is down, a later run does it
        logged = Runs(store, corpus).own(f"tags.`{SCHEDULED}` = 'true'")
        old = [r for r in logged if r.data.tags[OWNER] not in recent and RETIRED not in r.data.tags]
        for run_id, _ in _removable(store, corpus, old):
            store.log(run_id, tags={REMOVED: "true", RETIRED: "true"})
            remove_models(store, run_id)
            store.artifacts_of(run_id).delete_artifacts()
