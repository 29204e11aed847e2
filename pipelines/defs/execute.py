"""Runs the jobs in this process, on the workspace's instance, so that they show in the UI."""

import uuid
from collections.abc import Iterator
from typing import Any

import dagster as dg

from pipelines.defs import names
from pipelines.defs.build import build_definitions
from pipelines.defs.project import Project
from pipelines.project.spec import CorpusSpec
from pipelines.recovery import Lease, unfinished_runs
from pipelines.run import Outcome
from pipelines.workspace.folder import Workspace

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def execute(workspace: Workspace, corpora: list[CorpusSpec]) -> Iterator[Outcome]:
    project = Project(workspace, lambda: corpora)
    definitions = build_definitions(project)
    workspace.require_space()
    with workspace.dagster() as instance:
        for spec in corpora:
            job, run_id = definitions.resolve_job_def(names.job_name(spec.name)), str(uuid.uuid4())
            unfinished_runs(workspace, instance, job.name, names.step_name(spec.name))
            project.runs.clear()
            with Lease(workspace, run_id).held():
                try:
                    result = job.execute_in_process(
                        _QUIET, instance, raise_on_error=False, run_id=run_id
                    )
                except dg.DagsterExecutionInterruptedError:
                    raise KeyboardInterrupt from None
            checks = [
                c for c in result.get_asset_check_evaluations() if c.check_name != "promotion"
            ]
            warnings = [str(check.description) for check in checks if not check.passed]
            failures = [_failure(event) for event in result.all_events if event.is_step_failure]
            if not result.success and not failures:
                failures = [_failure(result.all_events[-1])]
            run = next((run for run in project.runs if run.report.done), None)
            yield Outcome(run, warnings, failures)


def _failure(event: Any) -> str:
    data = event.event_specific_data
    if explained := getattr(data, "user_failure_data", None):
        return str(explained.description)
    if not getattr(data, "error", None) or "Interrupt" in data.error.cls_name:
        raise KeyboardInterrupt
    return str((data.error.cause or data.error).to_string())
