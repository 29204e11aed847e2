"""Ends the runs of processes that died. A live run holds a lock; a dead one leaves it free."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple

from pipelines.workspace.folder import Workspace
from w2v.errors import UserError

if TYPE_CHECKING:
    from dagster import DagsterInstance, DagsterRun

STEP_PREFIX = "w2v_"  # of the Dagster step that builds a corpus
SILENT_SECONDS = 300


class Lease(NamedTuple):
    """A mark that stays until both stores have been told how the work ended."""

    workspace: Workspace
    run_id: str
    corpus: str = ""  # without one, it covers the whole Dagster run

    @property
    def name(self) -> str:
        return f"{self.run_id}.{self.corpus}" if self.corpus else self.run_id

    @property
    def is_alive(self) -> bool:
        return self.workspace.is_locked(f"run-{self.name}")

    @contextmanager
    def held(self) -> Iterator[None]:
        """After a failure the mark stays, since MLflow may have been out of reach."""
        mark = self.workspace / "leases" / self.name
        with self.workspace.lock(f"run-{self.name}"):
            with self.workspace.lock("leases"):  # waits for any cleaning
                mark.parent.mkdir(exist_ok=True)
                mark.touch()
            try:
                yield
            except BaseException:
                with suppress(OSError):
                    mark.write_text("ended")
                raise
            self.release()

    def release(self) -> None:
        (self.workspace / "leases" / self.name).unlink(missing_ok=True)
        self.workspace.lock_file(f"run-{self.name}").unlink(missing_ok=True)

    @property
    def was_cut_off(self) -> bool:
        """Whether its process died, so that Dagster never heard of its end."""
        with suppress(OSError):
            return not (self.corpus and (self.workspace / "leases" / self.name).read_text())
        return False


def leases(workspace: Workspace) -> list[Lease]:
    marks = (workspace / "leases").glob("????????-????-????-????-????????????*")
    return [Lease(workspace, *mark.name.split(".", 1)) for mark in marks]


def our_steps(instance: "DagsterInstance", run: "DagsterRun") -> set[str]:
    """The run's steps. Empty if any is the user's own, since we then have no say over the run."""
    if run.execution_plan_snapshot_id is None:
        return set()
    plan = instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    steps = set(plan.step_keys_to_execute)
    return steps if all(step.startswith(STEP_PREFIX) for step in steps) else set()


def unfinished_runs(
    workspace: Workspace, instance: "DagsterInstance", job: str, step: str
) -> list["DagsterRun"]:
    """The runs that have this step yet to finish. One that died without a lease is failed first."""
    from dagster import DagsterRunStatus as Status
    from dagster import RunsFilter

    leased, going_on = {lease.run_id for lease in leases(workspace) if lease.is_alive}, []
    for record in instance.get_run_records(
        RunsFilter(statuses=[Status.QUEUED, Status.STARTING, Status.STARTED])
    ):
        run = record.dagster_run
        if run.job_name != job and step not in our_steps(instance, run):
            continue
        events = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
        heard = events[0].timestamp if events else record.update_timestamp.timestamp()
        if (
            run.status == Status.QUEUED
            or run.run_id in leased
            or time.time() - heard < SILENT_SECONDS
        ):
            going_on.append(run)
        else:
            instance.report_run_failed(run, "Its process died. Finished stages are kept.")
    return going_on


def recover(workspace: Workspace, instance: "DagsterInstance | None" = None) -> None:
    """`instance` is the one that launches the runs, if that is not the workspace's own."""
    if not (dead := [lease for lease in leases(workspace) if not lease.is_alive]):
        return
    from pipelines.tracking.runs import fail_runs_of  # seldom needed, and slow to import
    from pipelines.tracking.store import Store, explained

    with (
        nullcontext(instance) if instance else workspace.dagster() as dagster,
        workspace.lock("recovery"),
    ):
        for lease in dead:
            run = dagster.get_run_by_id(lease.run_id)
            ours = run and not run.is_finished and (not lease.corpus or our_steps(dagster, run))
            if run and ours and lease.was_cut_off:
                dagster.report_run_failed(run, "Its process died. Finished stages are kept.")
            with suppress(UserError), explained():  # if MLflow is down, the mark stays
                fail_runs_of(Store(workspace), lease.run_id, lease.corpus)
                lease.release()
