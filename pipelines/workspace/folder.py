"""The one folder in which everything is stored."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import FileLock

from w2v.errors import UserError
from w2v.io.files import WORKSPACE_MARKER, read_json, replacing, write_json

if TYPE_CHECKING:
    from dagster import DagsterInstance

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def current(cls) -> Self:
        return cls(Path(os.environ.get("W2V_HOME") or ".w2v").expanduser().resolve())

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def lock(self, name: str) -> FileLock:
        """The system releases it when its process dies, so none is ever left stuck."""
        self.create()
        return FileLock(self.root / "locks" / f"{name}.lock")

    def create(self) -> None:
        marker = self.root / WORKSPACE_MARKER
        if marker.exists():
            if read_json(marker)["format_version"] > FORMAT_VERSION:
                raise UserError(f"{self.root} was made by a later w2v. Upgrade w2v to use it.")
            return
        # Cleaning deletes from a workspace, so it must never be a folder of the user's own.
        if self.root.exists() and not (self.root / "locks").exists() and any(self.root.iterdir()):
            raise UserError(f"{self.root} holds other files. Point W2V_HOME at a new folder.")
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        (self.root / ".gitignore").write_text("*\n")
        write_json(marker, {"format_version": FORMAT_VERSION})

    @property
    def dagster_home(self) -> Path:
        """Not DAGSTER_HOME, which may be set for the user's other work."""
        return Path(os.environ.get("W2V_DAGSTER_HOME") or self.root / "dagster").resolve()

    @contextmanager
    def dagster(self) -> Iterator["DagsterInstance"]:
        from dagster import DagsterInstance

        home = self.dagster_home
        with self.lock("stores"):
            if not home.exists():
                with replacing(home) as draft:  # a half-made database would never open again
                    draft.mkdir()
                    shutil.copy(_shipped_dagster_settings(), draft)
                    DagsterInstance.from_config(str(draft)).dispose()
        with DagsterInstance.from_config(str(home)) as instance:
            yield instance


def _shipped_dagster_settings() -> Path:
    """Within the package in a wheel, and at the top of a checkout."""
    packaged = Path(__file__).parents[1] / "dagster.yaml"
    return packaged if packaged.exists() else packaged.parent.with_name("dagster.yaml")
