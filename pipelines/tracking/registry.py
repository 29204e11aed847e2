"""A corpus's registered model. Its `champion` alias is what services read."""

import uuid
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from pipelines.tracking.store import Store
from w2v.errors import UserError
from w2v.io.files import replacing

CHAMPION, PREVIOUS = "champion", "previous"
# Tags of a version:
MODEL_KEY = "w2v.model"
PATH = "w2v.path"  # within its run's artifacts
WITHDRAWN = "w2v.withdrawn"  # a person replaced it, so no run may bring it back
_WITHIN_PYFUNC = "data/w2v-model"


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

    def version(self, alias: str) -> Any:
        number = self.aliases().get(alias)
        return self.client.get_model_version(self.name, number) if number else None

    def folder(self, version: Any) -> Path:
        """The version's model folder: in place, or else downloaded into the cache."""
        if PATH not in version.tags:
            raise UserError(
                f"Version {version.version} of `{self.name}` is not from w2v. Use `w2v promote`."
            )
        source = urlparse(version.source)
        if source.scheme == "file":
            return Path(url2pathname(source.path), _WITHIN_PYFUNC)
        folder = self.store.workspace / "cache" / "download" / Path(version.tags[PATH]).name
        path = f"{version.tags[PATH]}/{_WITHIN_PYFUNC}"
        if not folder.exists():
            with replacing(folder) as draft:
                draft.mkdir()
                self.store.artifacts_of(version.run_id).download_artifacts(path, str(draft))
        return folder / path

    def champion_folder(self) -> Path | None:
        champion = self.version(CHAMPION)
        return self.folder(champion) if champion else None

    def register(self, run_id: str, folder: Path, tags: dict[str, str]) -> str:
        """Under a path of its own, so that no later run writes over what services read."""
        path = f"champions/{uuid.uuid4().hex[:12]}"
        self.store.log_model(run_id, folder, path)
        if not self._registered():
            self.client.create_registered_model(self.name)
        source = f"{self.client.get_run(run_id).info.artifact_uri}/{path}"
        version = self.client.create_model_version(self.name, source, run_id, tags | {PATH: path})
        return str(version.version)

    def promote(self, number: str, by_hand: bool) -> None:
        """Makes a version the champion, in one step, and only once its files are whole."""
        current = self.aliases().get(CHAMPION)
        if current and current != number:
            self.client.set_registered_model_alias(self.name, PREVIOUS, current)
            if by_hand:
                self.client.set_model_version_tag(self.name, current, WITHDRAWN, "true")
        self.client.set_registered_model_alias(self.name, CHAMPION, number)

    def delete(self, version: Any) -> None:
        self.client.delete_model_version(self.name, version.version)
        self.store.artifacts_of(version.run_id).delete_artifacts(version.tags[PATH])
