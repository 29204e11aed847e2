"""Ends the runs of processes that died. A live run holds a lock; a dead one leaves it free."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import Timeout

from pipelines.workspace import Workspace
from w2v.errors import UserError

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
                instance.report_run_failed(run, "Its process died. Finished stages are kept.")
            with suppress(UserError), explained():  # if MLflow is down, the mark stays
                fail_runs_of(Store(workspace), run_id)
                release(workspace, run_id)
