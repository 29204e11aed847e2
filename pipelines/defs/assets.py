"""The assets of one corpus. They share one step, so that a variant can fail by itself."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import dagster as dg

from pipelines.defs import names
from pipelines.defs.metadata import stage_metadata
from pipelines.defs.project import Project
from pipelines.defs.resources import TRACKING, WORKSPACE, overrides_key
from pipelines.defs.schedules import noting_attempt
from pipelines.defs.sources import observe
from pipelines.defs.versions import is_recorded, version_tags
from pipelines.messages import explanation
from pipelines.project.spec import CorpusSpec, identifier
from pipelines.promotion.references import current_champion
from pipelines.recovery import Lease, recover
from pipelines.retention import SCHEDULE_TAG, retire_scheduled
from pipelines.run import CorpusRun
from pipelines.stages.base import Context, Stage
from pipelines.stages.corpus import TokensStage
from pipelines.tracking.store import explained


def _asset_spec(stage: Stage) -> dg.AssetSpec:
    return dg.AssetSpec(
        names.asset_key(*stage.path),
        deps=names.dependencies(stage),
        description=stage.description,
        group_name=identifier(stage.spec.name),
        code_version=stage.code_version,
        skippable=True,
    )


def corpus_assets(project: Project, spec: CorpusSpec) -> dg.AssetsDefinition:
    stages = project.graph(spec).stages

    @dg.multi_asset(
        name=names.step_name(spec.name),
        specs=list(map(_asset_spec, stages)),
        check_specs=[
            dg.AssetCheckSpec(s.check[0], asset=names.asset_key(*s.path), description=s.check[1])
            for s in stages
            if s.check
        ],
        can_subset=True,
        required_resource_keys={WORKSPACE, TRACKING, overrides_key(spec.name)},
    )
    def assets(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
        with _as_failure():
            yield from _materialize(context, project, spec.name)

    return assets


@contextmanager
def _as_failure() -> Iterator[None]:
    """A mistake that the user can mend is shown without a traceback."""
    try:
        with explained():
            yield
    except Exception as error:
        if message := explanation(error):
            raise dg.Failure(message) from None
        raise


def _materialize(dagster: dg.AssetExecutionContext, project: Project, corpus: str) -> Iterator[Any]:
    resources, instance = dagster.resources, dagster.instance
    workspace, store = getattr(resources, WORKSPACE), getattr(resources, TRACKING)
    spec = project.corpus(corpus).overridden(getattr(resources, overrides_key(corpus)))
    scheduled = dagster.run.tags.get(SCHEDULE_TAG) == names.schedule_name(corpus)
    run = CorpusRun(Context(workspace, store, spec, dagster.run.run_id, scheduled))
    project.runs.append(run)
    selected = {
        *dagster.selected_asset_keys,
        *(c.asset_key for c in dagster.selected_asset_check_keys),
    }
    wanted = [stage for stage in run.stages if names.asset_key(*stage.path) in selected]
    workspace.require_space()
    recover(workspace, instance)
    with Lease(workspace, dagster.run.run_id, corpus).held():
        with noting_attempt(run), closing(run.build(wanted)) as stages:
            for event in observe(run):
                dagster.log_event(event)
            for stage in stages:
                if stage.done:
                    yield from _record(dagster, stage)
                elif stage.error:
                    dagster.log.error(f"{'/'.join(stage.path)} failed: {explanation(stage.error)}")
        if scheduled:
            retire_scheduled(
                store, instance, dagster.run, corpus, spec.options.keep, bool(run.errors)
            )
        if run.champion.done:
            current_champion(workspace, corpus)  # so that the next query need not ask MLflow
        if run.errors:
            raise dg.Failure("\n".join(run.failures))


def _record(dagster: dg.AssetExecutionContext, stage: Stage) -> Iterator[Any]:
    """A stage that was not selected is recorded too, unless Dagster has it as it is."""
    key, instance = names.asset_key(*stage.path), dagster.instance
    tags = version_tags(instance, stage)
    if key in dagster.selected_asset_keys:
        version, metadata = dg.DataVersion(stage.data_version), stage_metadata(stage)
        yield dg.MaterializeResult(
            asset_key=key, metadata=metadata, data_version=version, tags=tags
        )
    elif stage.built or not is_recorded(instance, key, tags):
        dagster.log_event(dg.AssetMaterialization(key, metadata=stage_metadata(stage), tags=tags))
    if isinstance(stage, TokensStage) and stage.rows:  # they are counted only as they are read
        dagster.log_event(
            dg.AssetObservation(names.asset_key(*stage.corpus.path), metadata=stage.rows)
        )
    if stage.check and dg.AssetCheckKey(key, stage.check[0]) in dagster.selected_asset_check_keys:
        name, passed, finding = stage.checked()
        # Checks warn and never block: the champion has checks of its own.
        yield dg.AssetCheckResult(
            asset_key=key,
            check_name=name,
            passed=passed,
            severity=dg.AssetCheckSeverity.WARN,
            description=finding,
        )
