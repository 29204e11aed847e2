"""Runs the jobs in this process, on the workspace's instance, so that they show in the UI."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg

from pipelines.defs.build import build_definitions, job_name
from pipelines.project.spec import CorpusSpec
from pipelines.recovery import fail_unleased, lease, release
from pipelines.run import CorpusRun
from pipelines.workspace.folder import Workspace

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class Outcome:
    run: CorpusRun | None  # None if anything failed
    warnings: list[str]
    failures: list[str]


def execute(workspace: Workspace, corpora: list[CorpusSpec]) -> Iterator[Outcome]:
    runs: list[CorpusRun] = []
    definitions = build_definitions(workspace, lambda: corpora, runs)
    with workspace.dagster() as instance:
        for spec in corpora:
            job, run_id = definitions.resolve_job_def(job_name(spec)), str(uuid.uuid4())
            fail_unleased(workspace, instance, job.name)
            with lease(workspace, run_id):
                try:
                    result = job.execute_in_process(
                        _QUIET, instance, raise_on_error=False, run_id=run_id
                    )
                except dg.DagsterExecutionInterruptedError:
                    raise KeyboardInterrupt from None
                if result.success:
                    release(workspace, run_id)
            checks = [
                c for c in result.get_asset_check_evaluations() if c.check_name != "promotion"
            ]
            warnings = [str(check.description) for check in checks if not check.passed]
            failures = [
                _failure(event)
                for event in result.all_events
                if event.is_step_failure or event.is_resource_init_failure
            ]
            if not result.success and not failures:
                raise KeyboardInterrupt
            yield Outcome(
                runs[-1] if result.success else None, warnings, list(dict.fromkeys(failures))
            )


def _failure(event: Any) -> str:
    data = event.event_specific_data
    if explained := getattr(data, "user_failure_data", None):
        return str(explained.description)
    if "Interrupt" in data.error.cls_name:
        raise KeyboardInterrupt
    return str((data.error.cause or data.error).to_string())
