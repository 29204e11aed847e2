"""A corpus's one resource. It holds the variants' settings, which the launchpad can change."""

from collections.abc import Iterator
from typing import Any, get_args

import dagster as dg

from pipelines.project.spec import CorpusSpec, identifier
from pipelines.recovery import lease, recover
from pipelines.retention import retire_scheduled
from pipelines.run import CorpusRun
from pipelines.workspace.folder import Workspace
from w2v.errors import UserError
from w2v.io.addresses import redact
from w2v.settings import Settings


def resource_key(spec: CorpusSpec) -> str:
    return f"{identifier(spec.name)}_variants"


def _fields(settings: Settings) -> dict[str, dg.Field]:
    """Paths stay out of the defaults: they may hold credentials, and Dagster stores these."""
    fields = {}
    for name, field in type(settings).model_fields.items():
        kinds = get_args(field.annotation) or [field.annotation]
        kind = next((kind for kind in kinds if kind in (bool, int, float)), str)
        value = getattr(settings, name)
        shown = value is not None and redact(str(value)) == str(value)
        default: dict[str, Any] = {"default_value": value} if shown else {"is_required": False}
        fields[name] = dg.Field(kind, description=field.description, **default)
    return fields


def corpus_resource(
    workspace: Workspace, spec: CorpusSpec, runs: list[CorpusRun]
) -> dg.ResourceDefinition:
    """Each run that it serves is added to `runs`."""
    names = {identifier(name): name for name in spec.variants}

    @dg.resource(
        config_schema={key: _fields(spec.variants[n].settings) for key, n in names.items()}
    )
    def variants(context: dg.InitResourceContext) -> Iterator[CorpusRun]:
        assert context.run is not None
        run_id, scheduled = context.run.run_id, "dagster/schedule_name" in context.run.tags
        try:
            chosen = spec.overridden({names[k]: v for k, v in context.resource_config.items()})
        except UserError as error:
            raise dg.Failure(str(error)) from None
        recover(workspace)
        with lease(workspace, run_id):
            runs.append(CorpusRun(workspace, chosen, run_id, scheduled))
            yield runs[-1]
            if scheduled:
                retire_scheduled(runs[-1])

    return variants
