"""Ends the runs of processes that died. A live run holds a lock; a dead one leaves it free."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from filelock import Timeout

from pipelines.workspace.folder import Workspace
from w2v.errors import UserError

if TYPE_CHECKING:
    from dagster import DagsterInstance

STARTING_SECONDS, CLOSING_SECONDS = 300, 30

_held: set[str] = set()


@contextmanager
def lease(workspace: Workspace, run_id: str) -> Iterator[None]:
    """Held around a Dagster run. Unless `release` is called, its mark stays for `recover`."""
    if run_id in _held:
        yield
        return
    with workspace.lock(f"run-{run_id}"):
        with workspace.lock("leases"):  # waits for any cleaning
            (workspace / "leases").mkdir(exist_ok=True)
            (workspace / "leases" / run_id).touch()
        _held.add(run_id)
        try:
            yield
        finally:
            _held.remove(run_id)
            with suppress(OSError), (workspace / "leases" / run_id).open("r+") as mark:
                mark.write(str(time.time()))  # Dagster has yet to record the outcome
    if not (workspace / "leases" / run_id).exists():
        release(workspace, run_id)


def release(workspace: Workspace, run_id: str) -> None:
    """Neither store has anything of this run left to end."""
    (workspace / "leases" / run_id).unlink(missing_ok=True)
    if run_id not in _held:
        (workspace / "locks" / f"run-{run_id}.lock").unlink(missing_ok=True)


def leases(workspace: Workspace) -> dict[str, bool]:
    """For each run that has a mark: is its process alive?"""
    alive = {mark.name: True for mark in (workspace / "leases").glob("*")}
    for run_id in alive.keys() - _held:
        with suppress(Timeout), workspace.lock(f"run-{run_id}").acquire(blocking=False):
            alive[run_id] = False
    return alive


def _just_let_go(workspace: Workspace, run_id: str) -> bool:
    with suppress(OSError, ValueError):
        return time.time() - float((workspace / "leases" / run_id).read_text()) < CLOSING_SECONDS
    return False


def fail_unleased(workspace: Workspace, instance: "DagsterInstance", job: str) -> None:
    """Ends the job's runs whose process died while it was starting, before it took a lease."""
    from dagster import DagsterRunStatus, RunsFilter

    launched = RunsFilter(
        job_name=job, statuses=[DagsterRunStatus.STARTING, DagsterRunStatus.STARTED]
    )
    for record in instance.get_run_records(launched):
        overdue = time.time() - record.update_timestamp.timestamp() > STARTING_SECONDS
        if overdue and not (workspace / "leases" / record.dagster_run.run_id).exists():
            instance.report_run_failed(record.dagster_run, "Its process died while starting.")


def recover(workspace: Workspace) -> None:
    dead = [run_id for run_id, alive in leases(workspace).items() if not alive]
    if not dead:
        return
    from pipelines.tracking.runs import fail_runs_of  # seldom needed, and slow to import
    from pipelines.tracking.store import Store, explained

    with workspace.dagster() as instance, workspace.lock("recovery"):
        for run_id in dead:
            run = instance.get_run_by_id(run_id)
            if run and not run.is_finished:
                if _just_let_go(workspace, run_id):
                    continue
                instance.report_run_failed(run, "Its process died. Finished stages are kept.")
            with suppress(UserError), explained():  # if MLflow is down, the mark stays
                fail_runs_of(Store(workspace), run_id)
                release(workspace, run_id)
