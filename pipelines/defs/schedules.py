"""Retraining on a schedule, but only when something changed."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from pipelines.project.inputs import Inputs
from pipelines.project.spec import CorpusSpec
from pipelines.recovery import fail_unleased, recover
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.errors import UserError

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def corpus_schedule(
    workspace: Workspace, spec: CorpusSpec, job: Any, reload: Callable[[], list[CorpusSpec]]
) -> dg.ScheduleDefinition:
    """`reload` reads the project again: its file may have changed since Dagster loaded it."""

    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        recover(workspace)
        fail_unleased(workspace, context.instance, job.name)
        if context.instance.get_runs(
            dg.RunsFilter(job_name=job.name, statuses=_UNFINISHED), limit=1
        ):
            return dg.SkipReason("A run of this corpus is still going on.")
        current = next((c for c in reload() if c.name == spec.name and c.options.schedule), None)
        if current is None:
            return dg.SkipReason("The project no longer has this schedule.")
        if Inputs(workspace, current).fingerprint == Results(workspace).noted(
            f"fingerprint/{spec.name}"
        ):
            return dg.SkipReason("Neither the data nor the settings have changed.")
        return dg.RunRequest()

    try:
        return dg.ScheduleDefinition(
            name=f"{job.name}_schedule",
            job=job,
            cron_schedule=spec.options.schedule,
            execution_timezone=spec.options.timezone,
            execution_fn=tick,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise UserError(
            f"Corpus `{spec.name}`: cannot schedule {spec.options.schedule!r} in the time zone "
            f'{spec.options.timezone!r}. Write it like "0 3 * * *" and Europe/Paris.'
        ) from None
