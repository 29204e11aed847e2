"""Wires a project's corpora into Dagster definitions."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from pipelines.defs import names
from pipelines.defs.assets import corpus_assets
from pipelines.defs.champions import champion_sensor
from pipelines.defs.project import Project
from pipelines.defs.resources import TRACKING, WORKSPACE, overrides_key, overrides_resource
from pipelines.defs.schedules import corpus_schedule
from pipelines.defs.sources import source_assets, source_sensor
from pipelines.project.file import load_project
from pipelines.tracking.store import Store
from pipelines.workspace.folder import Workspace


def project_definitions(
    file: str | os.PathLike[str], workspace: str | os.PathLike[str] | None = None
) -> dg.Definitions:
    """The definitions of a project file, to merge with your own.

    The `workspace` is by default $W2V_HOME, or else `.w2v` beside the file.
    """
    path = Path(file).absolute()
    home = Workspace.at(workspace or os.environ.get("W2V_HOME") or path.with_name(".w2v"))
    return build_definitions(Project(home, partial(load_project, str(path), home)))


def build_definitions(project: Project) -> dg.Definitions:
    assets, jobs, schedules = [], [], []
    resources: dict[str, Any] = {WORKSPACE: project.workspace, TRACKING: Store(project.workspace)}
    for spec in project.load():
        own = corpus_assets(project, spec)
        assets += [source_assets(project, spec), own]
        job = dg.define_asset_job(
            names.job_name(spec.name),
            [own],
            description="Trains every variant.",
            executor_def=dg.in_process_executor,  # a second process would spend seconds on imports
        )
        jobs.append(job)
        resources[overrides_key(spec.name)] = overrides_resource(spec)
        if spec.options.schedule:
            schedules.append(corpus_schedule(project, spec, job))
    sensors = [source_sensor(project), champion_sensor(project)]
    return dg.Definitions(assets, schedules, sensors, jobs, resources)
