"""Which cache entries cleaning must keep: those of each asset's latest attempt and latest success.

The project and experiments have pins of their own, so that neither pushes the other's work out.
"""

from dataclasses import dataclass
from pathlib import Path

from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.io.checksums import digest
from w2v.io.files import replacing


@dataclass(frozen=True)
class Pin:
    file: Path

    @classmethod
    def of(cls, workspace: Workspace, asset: tuple[str, ...], experiment: bool) -> "Pin":
        return cls(workspace / "results" / "pins" / f"{digest([asset, experiment])}.attempt")

    def attempt(self, entry: str) -> None:
        self._write(self.file, [entry])

    def add(self, entry: str) -> None:
        """Another entry of the same attempt."""
        with self.file.open("a") as file:
            file.write(f"{entry}\n")

    def succeed(self, entries: list[str]) -> None:
        self._write(self.file.with_suffix(".success"), entries)

    @staticmethod
    def _write(file: Path, entries: list[str]) -> None:
        with replacing(file) as draft:
            draft.write_text("".join(f"{entry}\n" for entry in entries))


def pinned(workspace: Workspace) -> set[str]:
    """Those, and the entries behind each variant's latest model."""
    files = (workspace / "results" / "pins").glob("[!.]*")
    latest = {entry for result in Results(workspace).variants() for entry in result.entries}
    return latest | {entry for file in files for entry in file.read_text().split()}
