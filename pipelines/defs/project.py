"""The project as Dagster's definitions hold it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pipelines.project.spec import CorpusSpec
from pipelines.run import CorpusRun
from pipelines.stages.base import Context
from pipelines.tracking.store import Store
from pipelines.workspace.folder import Workspace
from w2v.errors import UserError


@dataclass
class Project:
    workspace: Workspace
    load: Callable[[], list[CorpusSpec]]
    runs: list[CorpusRun] = field(default_factory=list)  # those that started in this process

    def corpus(self, name: str) -> CorpusSpec:
        """Read again, since the file may have changed after Dagster loaded it."""
        for spec in self.load():
            if spec.name == name:
                return spec
        raise UserError(f"The project no longer has the corpus `{name}`. Reload the definitions.")

    def graph(self, spec: CorpusSpec) -> CorpusRun:
        return CorpusRun(Context(self.workspace, Store(self.workspace), spec))
