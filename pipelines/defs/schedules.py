"""Retraining on a schedule, but only when something changed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import dagster as dg

from pipelines.defs import names
from pipelines.defs.project import Project
from pipelines.messages import is_temporary
from pipelines.project.spec import CorpusSpec
from pipelines.recovery import leases, recover, unfinished_runs
from pipelines.run import CorpusRun
from pipelines.workspace.results import Results
from w2v.errors import UserError
from w2v.io.checksums import digest


def _fingerprint(run: CorpusRun) -> str:
    """Of the settings, the defaults and every file's stamp."""
    try:
        files = run.context.inputs.fingerprint
    except UserError as error:
        files = str(error)
    return digest([files, run.report.code_version, run.context.store.remote])


@contextmanager
def noting_attempt(run: CorpusRun) -> Iterator[None]:
    """Notes how a run of the project ended, if another one on the same inputs would end alike."""
    results, name = Results(run.context.workspace), f"attempt/{run.spec.name}"
    if run.spec.experiment:
        yield
        return
    fingerprint, earlier = _fingerprint(run), results.noted(name)
    results.note(name, None)  # a run that is killed leaves it so
    yield
    if any(map(is_temporary, run.errors)):
        return
    if run.report.done or (run.errors and run.context.scheduled):
        results.note(name, {"fingerprint": fingerprint, "failures": run.failures})
    elif earlier and earlier["fingerprint"] == fingerprint and not run.errors:
        results.note(name, earlier)


def _reason_to_skip(project: Project, corpus: str, instance: dg.DagsterInstance) -> str | None:
    workspace = project.workspace
    recover(workspace, instance)
    launched = unfinished_runs(workspace, instance, names.job_name(corpus), names.step_name(corpus))
    if launched or any(lease.corpus == corpus and lease.is_alive for lease in leases(workspace)):
        return "A run of this corpus is still going on."
    spec = next((each for each in project.load() if each.name == corpus), None)
    if spec is None or not spec.options.schedule:
        return "The project no longer has this schedule."
    attempt = Results(workspace).noted(f"attempt/{corpus}")
    if not attempt or attempt["fingerprint"] != _fingerprint(project.graph(spec)):
        with suppress(UserError):  # the run will say why
            if name := project.graph(spec).context.inputs.still_growing():
                return f"{name} is still being written."
        return None
    if attempt["failures"]:
        return f"Nothing has changed since this failure: {attempt['failures'][0]}"
    return "Neither the data nor the settings have changed."


def corpus_schedule(project: Project, spec: CorpusSpec, job: Any) -> dg.ScheduleDefinition:
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        reason = _reason_to_skip(project, spec.name, context.instance)
        return dg.SkipReason(reason) if reason else dg.RunRequest()

    try:
        return dg.ScheduleDefinition(
            name=names.schedule_name(spec.name),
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
