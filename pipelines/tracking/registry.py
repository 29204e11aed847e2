"""A corpus's registered model. Its `champion` alias alone says who the champion is."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from pipelines.tracking.logged_models import (
    DESCRIPTION,
    SERVED,
    how_to_load,
    log_model,
    trained_model,
)
from pipelines.tracking.runs import MODEL_KEY, variant_of
from pipelines.tracking.store import Store
from pipelines.workspace.cache import Entry, Summary
from w2v.errors import UserError
from w2v.io.checksums import digest
from w2v.io.registry import MODEL_FOLDER

CHAMPION, PREVIOUS = "champion", "previous"
# Tags of a version:
PROMOTED = "w2v.promoted"  # it has been the champion
WITHDRAWN = "w2v.withdrawn"  # a person replaced it, so no run may bring it back


@dataclass(frozen=True)
class Version:
    number: str
    variant: str
    key: str  # of its model's stage
    run_id: str


class Registry:
    def __init__(self, store: Store, corpus: str) -> None:
        self.store, self.client, self.name = store, store.client, corpus

    def _registered(self) -> Any:
        found = self.client.search_registered_models(f"name = '{self.name}'")
        return self.client.get_registered_model(self.name) if found else None

    def aliases(self) -> dict[str, str]:
        registered = self._registered()
        return {alias: str(v) for alias, v in registered.aliases.items()} if registered else {}

    def versions(self) -> list[Any]:
        return list(self.client.search_model_versions(f"name = '{self.name}'"))

    def version(self, number: str) -> Version:
        """Also one that a person registered in MLflow, from any run."""
        found = self.client.get_model_version(self.name, number)
        run = self.client.get_run(found.run_id) if found.run_id else None
        key = found.tags.get(MODEL_KEY) or (run.data.tags.get(MODEL_KEY, "") if run else "")
        return Version(number, variant_of(run) if run else "", key, found.run_id or "")

    def champion(self) -> Version | None:
        number = self.aliases().get(CHAMPION)
        return self.version(number) if number else None

    def folder(self, version: Version) -> Path:
        """The version's model folder."""
        uri = self.client.get_model_version_download_uri(self.name, version.number)
        if uri.startswith("runs:/"):
            run_id, _, path = uri.removeprefix("runs:/").partition("/")
            place = f"{self.client.get_run(run_id).info.artifact_uri}/{path}"
            return self.trained_folder(run_id) or self._fetched(place)
        return self._fetched(uri)

    def trained_folder(self, run_id: str) -> Path | None:
        """A run's model as it was scored, before any refit or rotation."""
        logged = trained_model(self.store, run_id) if run_id else None
        return self._fetched(logged.artifact_location) if logged else None

    def _fetched(self, uri: str) -> Path:
        """In place, or else downloaded into the cache."""
        if (address := urlparse(self.store.located(uri))).scheme in ("file", ""):
            return Path(url2pathname(address.path), MODEL_FOLDER)
        entry = Entry(self.store.workspace, f"download/{digest([self.store.uri, uri])}")

        def download(folder: Path) -> Summary:
            self.store.artifacts_at(uri).download_artifacts(MODEL_FOLDER, str(folder))
            return {}

        with self.store.workspace.lock(entry.name):
            if not entry.is_whole:
                entry.build(download)
        return entry.folder / MODEL_FOLDER

    def champion_folder(self) -> Path | None:
        champion = self.champion()
        return self.folder(champion) if champion else None

    def withdrawn(self, champion: Version) -> set[str]:
        """The keys of the models that a person replaced, with `w2v promote` or in MLflow."""
        return {
            version.tags.get(MODEL_KEY, "")
            for version in self.versions()
            if WITHDRAWN in version.tags
            or (PROMOTED in version.tags and int(version.version) > int(champion.number))
        } - {champion.key}

    def register(self, run_id: str, folder: Path, key: str, description: str) -> str:
        """As a logged model of its own, so that no later run writes over what services read."""
        logged = log_model(self.store, run_id, folder, SERVED)
        if not (registered := self._registered()):
            registered = self.client.create_registered_model(self.name)
        if not registered.description:
            text = how_to_load(f"models:/{self.name}@{CHAMPION}")
            self.client.update_registered_model(self.name, text)
        version = self.client.create_model_version(
            self.name,
            self.store.located(logged.artifact_location),
            run_id,
            {MODEL_KEY: key},
            description=description[:5000],
            model_id=logged.model_id,
        )
        listed = json.dumps([{"name": self.name, "version": version.version}])
        self.client.set_logged_model_tags(logged.model_id, {"mlflow.modelVersions": listed})
        self.store.log(run_id, tags={DESCRIPTION: description})
        return str(version.version)

    def promote(self, number: str, by_hand: bool) -> None:
        """Makes a version the champion, in one step, and only once its files are whole."""
        current = self.aliases().get(CHAMPION)
        if current and current != number:
            self.client.set_registered_model_alias(self.name, PREVIOUS, current)
            if by_hand:
                self.client.set_model_version_tag(self.name, current, WITHDRAWN, "true")
        self.client.set_registered_model_alias(self.name, CHAMPION, number)
        self.client.set_model_version_tag(self.name, number, PROMOTED, "true")

    def require_version(self, number: str | None, wanted: str) -> Version:
        numbers = sorted((str(version.version) for version in self.versions()), key=int)
        if number is None or number not in numbers:
            raise UserError(
                f"`{self.name}` has no {wanted}. Its versions are: {', '.join(numbers) or 'none'}."
            )
        return self.version(number)
