"""What the latest runs made: small files, so that a query needs neither Dagster nor MLflow."""

from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import BaseModel

from pipelines.workspace.folder import Workspace
from w2v.io.files import read_json, write_json


class VariantResult(BaseModel):
    corpus: str
    variant: str
    model: str  # its cache entry, relative, so that the workspace can move
    run_id: str
    entries: list[str]  # every cache entry of its run


class Results:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folder = workspace, workspace / "results"

    def _file(self, corpus: str, variant: str) -> Path:
        return self.folder / "variants" / quote(corpus, "") / f"{quote(variant, '')}.json"

    def record(self, result: VariantResult) -> None:
        write_json(self._file(result.corpus, result.variant), result.model_dump())

    def variant(self, reference: str) -> VariantResult | None:
        """`reference` is CORPUS/VARIANT."""
        corpus, _, variant = reference.partition("/")
        file = self._file(corpus, variant)
        return VariantResult(**read_json(file)) if file.exists() else None

    def references(self) -> list[str]:
        files = sorted(self.folder.glob("variants/*/[!.]*.json"))
        return [f"{file.parent.name}/{unquote(file.stem)}" for file in files]

    def note(self, name: str, value: str) -> None:
        write_json(self.folder / f"{name}.json", value)

    def noted(self, name: str) -> str | None:
        file = self.folder / f"{name}.json"
        return str(read_json(file)) if file.exists() else None
