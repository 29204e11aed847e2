"""The resources of a corpus's assets: the workspace, MLflow, and the launchpad's overrides."""

from typing import Any, get_args

import dagster as dg

from pipelines.project.spec import CorpusSpec, identifier
from w2v.settings import Settings

WORKSPACE, TRACKING = "w2v_workspace", "w2v_tracking"

Overrides = dict[str, dict[str, Any]]  # settings, by variant


def overrides_key(corpus: str) -> str:
    """Dagster's keys start with a letter."""
    name = identifier(corpus)
    return f"{'corpus' * name.startswith('_')}{name}_variants"


def _fields(settings: Settings) -> dict[str, dg.Field]:
    """None has a default, which the launchpad would keep after the project file was edited."""
    fields = {}
    for name, field in type(settings).model_fields.items():
        kinds = get_args(field.annotation) or [field.annotation]
        kind = next((kind for kind in kinds if kind in (bool, int, float)), str)
        fields[name] = dg.Field(kind, description=field.description, is_required=False)
    return fields


def overrides_resource(spec: CorpusSpec) -> dg.ResourceDefinition:
    names = {identifier(name): name for name in spec.variants}
    schema = {key: _fields(spec.variants[name].settings) for key, name in names.items()}

    @dg.resource(config_schema=schema)
    def overrides(context: dg.InitResourceContext) -> Overrides:
        """Other settings for this run's variants. Any change makes the run an experiment."""
        return {names[key]: values for key, values in context.resource_config.items() if values}

    return overrides
