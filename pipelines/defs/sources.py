"""The user's files as observable assets, so that Dagster sees when they change."""

import warnings
from collections.abc import Iterator
from contextlib import suppress

import dagster as dg

from evaluation.tasks.datasets import is_named
from pipelines.defs import names
from pipelines.defs.project import Project
from pipelines.defs.versions import DATA_VERSION, observation, recorded_tags
from pipelines.project.spec import CorpusSpec, identifier
from pipelines.run import CorpusRun
from pipelines.stages.base import Stage
from w2v.errors import UserError
from w2v.io.addresses import is_remote
from w2v.io.checksums import digest

WATCH_SECONDS = 30
MOST_BYTES_IN_A_TICK = 1 << 30


def _readers(run: CorpusRun) -> dict[dg.AssetKey, Stage]:
    """For each source, the first stage that reads it."""
    return {names.source_key(stage): stage for stage in reversed(run.stages) if stage.files}


def _version(stage: Stage, hurried: bool = False) -> str:
    """In a hurry, large new files count by their stamps until a run has read them."""
    inputs = stage.context.inputs
    with suppress(UserError):  # the stage that reads them will say why
        unread = inputs.unread(inputs.files(stage.files))
        if hurried and inputs.size(unread) > MOST_BYTES_IN_A_TICK:
            return digest([inputs.stamps[file.name] for file in unread])
        return inputs.version(stage.files)
    return "unreadable"


def observe(run: CorpusRun) -> Iterator[dg.AssetObservation]:
    return (observation(key, _version(stage)) for key, stage in _readers(run).items())


def source_assets(project: Project, spec: CorpusSpec) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            key,
            description=f"Your files, which `{stage.name}` reads.",
            group_name=identifier(spec.name),
        )
        for key, stage in _readers(project.graph(spec)).items()
    ]

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        observable = dg.multi_observable_source_asset(
            name=f"observe_{identifier(spec.name)}", specs=specs, can_subset=True
        )

    @observable
    def sources(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        for key, stage in _readers(project.graph(project.corpus(spec.name))).items():
            if key in context.selected_asset_keys:
                yield dg.ObserveResult(asset_key=key, data_version=dg.DataVersion(_version(stage)))

    return sources


def source_sensor(project: Project) -> dg.SensorDefinition:
    @dg.sensor(
        name="w2v_sources",
        minimum_interval_seconds=WATCH_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Notes changes to local files, so that their readers show as stale. It starts no run."""
        changes = []
        for spec in project.load():
            for key, stage in _readers(project.graph(spec)).items():
                if not any(is_remote(path) or is_named(path) for path in stage.files.paths):
                    version = _version(stage, hurried=True)
                    if recorded_tags(context.instance, key).get(DATA_VERSION) != version:
                        changes.append(observation(key, version))
        return dg.SensorResult(asset_events=changes)

    return watch
