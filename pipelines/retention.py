"""Bounds the disk that a workspace takes. A model with an alias is never removed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipelines.recovery import leases
from pipelines.run import CorpusRun
from pipelines.tracking.registry import PATH, Registry
from pipelines.tracking.runs import HELDOUT, MODEL_PATH, REMOVED, SCHEDULED, Runs
from pipelines.tracking.store import Store, explained
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.errors import UserError
from w2v.io.files import PARTIAL, read_json, remove, write_json


def disk_use(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@contextmanager
def _alone(workspace: Workspace, own_run: str | None = None) -> Iterator[bool]:
    """Whether no other run is going on. None can start meanwhile."""
    with workspace.lock("leases"):
        yield not any(alive for run_id, alive in leases(workspace).items() if run_id != own_run)


def _latest(workspace: Workspace) -> tuple[set[str], set[str]]:
    """The cache entries and the MLflow runs behind each variant's latest model."""
    results = Results(workspace)
    latest = list(filter(None, map(results.variant, results.references())))
    return {entry for result in latest for entry in result.entries}, {r.run_id for r in latest}


def _remove_models(store: Store, corpus: str, runs: list[Any]) -> None:
    """The runs keep their parameters, scores and plots."""
    registry = Registry(store, corpus)
    # Users may have registered a run's model under a name of their own.
    versions = list(store.client.search_model_versions())
    aliased = set(registry.aliases().values())
    for run in runs:
        own = [v for v in versions if v.run_id == run.info.run_id]
        if any(v.name != corpus or PATH not in v.tags or str(v.version) in aliased for v in own):
            continue
        store.client.set_tag(run.info.run_id, REMOVED, "true")
        for version in own:
            registry.delete(version)
        store.artifacts_of(run.info.run_id).delete_artifacts(MODEL_PATH)


def _runs_with_models(store: Store, corpus: str) -> list[Any]:
    runs = Runs(store, corpus).finished(f"tags.`{HELDOUT}` != ''")
    return [run for run in runs if REMOVED not in run.data.tags]


def clean(workspace: Workspace, keep: int) -> None:
    """Keeps the newest models of each variant, and the cache entries of its latest one."""
    with _alone(workspace) as alone:
        if not alone:
            raise UserError("A run is going on in this workspace. Clean once it has finished.")
        entries, latest_runs = _latest(workspace)
        store = Store(workspace)
        with explained():
            for corpus in {
                reference.partition("/")[0] for reference in Results(workspace).references()
            }:
                seen, old = Counter[str](), []
                for run in _runs_with_models(store, corpus):
                    seen[run.info.run_name] += 1
                    if seen[run.info.run_name] > keep and run.info.run_id not in latest_runs:
                        old.append(run)
                _remove_models(store, corpus, old)
        cache = workspace / "cache"
        for entry in list(cache.glob("*/*/")):
            if entry.relative_to(cache).as_posix() not in entries:
                remove(entry)
        for leftover in [workspace / "checkpoints", *workspace.root.glob(f"{PARTIAL}*")]:
            remove(leftover)


def retire_scheduled(run: CorpusRun) -> None:
    """Notes a scheduled run, and removes what those before the newest `keep` made.

    Failed runs are counted apart, so that a bad night does not push the good ones out. While
    another run is going on, the removal is left to the next one.
    """
    workspace, corpus, keep = run.workspace, run.spec.name, run.spec.options.keep
    file = workspace / "results" / "scheduled" / f"{corpus}.json"
    with _alone(workspace, run.dagster_run) as alone:
        history = read_json(file) if file.exists() else {"finished": [], "failed": []}
        alike = history["finished" if run.finished else "failed"]
        alike.append(
            {"dagster": run.dagster_run, "mlflow": [*run.run_ids.values()], "entries": run.entries}
        )
        old = [alike.pop(0) for _ in alike[:-keep]] if alone else []
        entries, kept = _latest(workspace)
        for record in history["finished"] + history["failed"]:
            entries.update(record["entries"])
            kept.update(record["mlflow"])
        with workspace.dagster() as instance:
            for record in old:
                for entry in set(record["entries"]) - entries:
                    remove(workspace / "cache" / entry)
                instance.delete_run(record["dagster"])
        write_json(file, history)
        if old:
            with suppress(UserError), explained():  # if MLflow is down, a later run does it
                runs = [r for r in _runs_with_models(run.store, corpus) if SCHEDULED in r.data.tags]
                _remove_models(run.store, corpus, [r for r in runs if r.info.run_id not in kept])
