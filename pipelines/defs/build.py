"""Wires a project's corpora into Dagster definitions."""

from collections.abc import Callable

import dagster as dg

from pipelines.defs.assets import corpus_assets
from pipelines.defs.resource import corpus_resource, resource_key
from pipelines.defs.schedules import corpus_schedule
from pipelines.project.spec import CorpusSpec, identifier
from pipelines.run import CorpusRun
from pipelines.workspace.folder import Workspace


def job_name(spec: CorpusSpec) -> str:
    return f"train_{identifier(spec.name)}"


def build_definitions(
    workspace: Workspace, project: Callable[[], list[CorpusSpec]], runs: list[CorpusRun]
) -> dg.Definitions:
    """Every run that starts in this process is added to `runs`."""
    assets, jobs, schedules, resources = [], [], [], {}
    for spec in project():
        own = corpus_assets(spec)
        assets += own
        jobs.append(dg.define_asset_job(job_name(spec), own, description="Trains every variant."))
        resources[resource_key(spec)] = corpus_resource(workspace, spec, runs)
        if spec.options.schedule:
            schedules.append(corpus_schedule(workspace, spec, jobs[-1], project))
    # A process for each step would spend seconds on imports every time.
    return dg.Definitions(
        assets, schedules, jobs=jobs, resources=resources, executor=dg.in_process_executor
    )
