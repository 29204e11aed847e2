"""The one folder in which everything is stored."""

import errno
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from w2v.errors import UserError
from w2v.io.checksums import digest
from w2v.io.files import PARTIAL, WORKSPACE_MARKER, read_json, replacing, write_json

if TYPE_CHECKING:
    from dagster import DagsterInstance

FORMAT_VERSION = 1
LEAST_FREE_BYTES = 16 << 20

log = logging.getLogger("w2v.pipeline")


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def current(cls) -> Self:
        return cls.at(os.environ.get("W2V_HOME") or ".w2v")

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> Self:
        """Dagster and MLflow put paths into URLs unquoted, so an odd path goes through a link."""
        root = Path(folder).expanduser().resolve()
        if not set("%?#") & set(str(root)):
            return cls(root)
        from platformdirs import user_cache_path

        link = user_cache_path("w2v") / "workspaces" / digest(str(root))
        for needed in (root, link.parent):
            needed.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(root)
        return cls(link)

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def lock_file(self, name: str) -> Path:
        return self.root / "locks" / f"{name.replace('/', '-')}.lock"

    def is_locked(self, name: str) -> bool:
        from filelock import FileLock, Timeout  # a query takes no lock

        with suppress(Timeout), FileLock(self.lock_file(name), blocking=False):
            return False
        return True

    @contextmanager
    def lock(self, name: str, work: str = "") -> Iterator[None]:
        """The system releases it when its process dies, so none is ever left stuck."""
        from filelock import FileLock

        self.create()
        if work and self.is_locked(name):
            log.warning("Waiting for %s, which another run is working on.", work)
        with FileLock(self.lock_file(name)):
            yield

    def create(self) -> None:
        marker = self.root / WORKSPACE_MARKER
        # Cleaning deletes from a workspace, so it must never be a folder of the user's own.
        taken = any(not path.name.startswith(PARTIAL) for path in self.root.glob("*"))
        if not marker.exists():
            if taken:
                raise UserError(f"{self.root} holds other files. Point W2V_HOME at a new folder.")
            write_json(marker, {"format_version": FORMAT_VERSION})
            (self.root / ".gitignore").write_text("*\n")
        elif read_json(marker)["format_version"] > FORMAT_VERSION:
            raise UserError(f"{self.root} was made by a later w2v. Upgrade w2v to use it.")

    def require_space(self, size: int = 0) -> None:
        """Dagster cannot even record a failure on a disk that is quite full."""
        nearest = next(folder for folder in (self.root, *self.root.parents) if folder.exists())
        if shutil.disk_usage(nearest).free < LEAST_FREE_BYTES + size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    @cached_property
    def identity(self) -> str:
        """Marks its runs on a tracking server that others share. A copy has another."""
        file = self.root / "results" / "identity.json"
        with self.lock("identity"):
            if not file.exists():
                write_json(file, uuid.uuid4().hex)
        return digest([read_json(file), str(self.root)])

    @property
    def dagster_home(self) -> Path:
        """Not DAGSTER_HOME, which may be set for the user's other work."""
        return Path(os.environ.get("W2V_DAGSTER_HOME") or self.root / "dagster").absolute()

    @contextmanager
    def dagster(self) -> Iterator["DagsterInstance"]:
        from dagster import DagsterInstance

        home = self.dagster_home
        with self.lock("stores"):
            if not home.exists():
                with replacing(home) as draft:  # a half-made database would never open again
                    _create_dagster_home(draft)
        with DagsterInstance.from_config(str(home)) as instance:
            yield instance


def _create_dagster_home(folder: Path) -> None:
    from dagster import DagsterInstance

    folder.mkdir()
    shutil.copy(_shipped_dagster_settings(), folder)
    DagsterInstance.from_config(str(folder)).dispose()


def _shipped_dagster_settings() -> Path:
    """Within the package in a wheel, and at the top of a checkout."""
    packaged = Path(__file__).parents[1] / "dagster.yaml"
    return packaged if packaged.exists() else packaged.parent.with_name("dagster.yaml")
