"""What Dagster loads: the project that W2V_PROJECT names, or ./w2v.yaml, or what was last run."""

import os
from pathlib import Path

from pipelines.defs.build import build_definitions
from pipelines.defs.project import Project
from pipelines.project.file import load_project, remembered_target
from pipelines.project.spec import CorpusSpec
from pipelines.workspace.folder import Workspace

_workspace = Workspace.current()
_folder = Path(os.environ.get("W2V_FOLDER", ".")).absolute()  # where `w2v ui` was started
_target = os.environ.get("W2V_PROJECT") or remembered_target(_workspace, _folder)


def _corpora() -> list[CorpusSpec]:
    return load_project(_target, _workspace)


definitions = build_definitions(Project(_workspace, _corpora))
