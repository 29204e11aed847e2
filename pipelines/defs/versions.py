"""What Dagster has on record of an asset, and the tags from which it tells what is stale.

Dagster writes these tags itself only for selected assets, and from the definitions as they were
loaded. A run also builds assets that were not selected, and may have other settings.
"""

from collections.abc import Iterable

import dagster as dg

from pipelines.defs.names import asset_key, dependencies
from pipelines.stages.base import Stage
from pipelines.stages.champion import champion_data_version

CODE_VERSION, DATA_VERSION = "dagster/code_version", "dagster/data_version"
_INPUT_VERSION, _INPUT_EVENT = "dagster/input_data_version", "dagster/input_event_pointer"
_USER_PROVIDED = {"dagster/data_version_is_user_provided": "true"}


def _latest(instance: dg.DagsterInstance, key: dg.AssetKey) -> dg.EventLogRecord | None:
    """Its latest materialization, or else its latest observation."""
    made = instance.fetch_materializations(key, limit=1).records
    return next(iter(made or instance.fetch_observations(key, limit=1).records), None)


def _tags(record: dg.EventLogRecord | None) -> dict[str, str]:
    return dict(record.event_log_entry.tags or {}) if record else {}


def recorded_tags(instance: dg.DagsterInstance, key: dg.AssetKey) -> dict[str, str]:
    return _tags(_latest(instance, key))


def version_tags(instance: dg.DagsterInstance, stage: Stage) -> dict[str, str]:
    tags = {CODE_VERSION: stage.code_version, DATA_VERSION: stage.data_version} | _USER_PROVIDED
    for key in dependencies(stage):
        record, name = _latest(instance, key), key.to_user_string()
        tags[f"{_INPUT_VERSION}/{name}"] = _tags(record).get(DATA_VERSION, "INITIAL")
        tags[f"{_INPUT_EVENT}/{name}"] = str(record.storage_id) if record else "NULL"
    return tags


def is_recorded(instance: dg.DagsterInstance, key: dg.AssetKey, tags: dict[str, str]) -> bool:
    """Whether Dagster has the asset with these versions already."""
    recorded = recorded_tags(instance, key)
    return all(name.startswith(_INPUT_EVENT) or recorded.get(name) == tags[name] for name in tags)


def observation(key: dg.AssetKey, version: str) -> dg.AssetObservation:
    return dg.AssetObservation(key, tags={DATA_VERSION: version} | _USER_PROVIDED)


def record_champion(instance: dg.DagsterInstance, corpus: str, number: str) -> None:
    """After a person's choice, so that whatever follows the champion shows as stale."""
    key, version = asset_key(corpus, "champion"), champion_data_version(number)
    tags = {CODE_VERSION: "by hand"} | recorded_tags(instance, key)
    if tags.get(DATA_VERSION) != version:
        metadata = {
            "verdict": f"Version {number} was chosen by hand, or in another workspace.",
            "version": number,
        }
        tags |= {DATA_VERSION: version} | _USER_PROVIDED
        instance.report_runless_asset_event(
            dg.AssetMaterialization(key, metadata=metadata, tags=tags)
        )


def relink(instance: dg.DagsterInstance, keys: Iterable[dg.AssetKey], address: str) -> None:
    """Points links at MLflow's present address, by observations, which show over older values."""
    for key, event in instance.get_latest_materialization_events(keys).items():
        made = event.asset_materialization if event else None
        for_now = {
            name: dg.MetadataValue.url(f"{address}/#/{value.url.partition('/#/')[2]}")
            for name, value in (made.metadata if made else {}).items()
            if isinstance(value, dg.UrlMetadataValue) and value.url
        }
        if for_now:
            instance.report_runless_asset_event(dg.AssetObservation(key, metadata=for_now))
