"""What the latest runs made: small files, so that a query needs neither Dagster nor MLflow."""

from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pydantic import BaseModel

from pipelines.workspace.folder import Workspace
from w2v.io.files import read_json, write_json


class VariantResult(BaseModel):
    corpus: str
    variant: str
    model: str  # its cache entry, relative, so that the workspace can move
    run_id: str
    entries: list[str]  # the cache entries that it was made from
    tokens: str | None = None  # the entry to train on again, if its kind refits a champion
    min_count: int = 1

    @property
    def key(self) -> str:
        return self.model.partition("/")[2]

    @property
    def reference(self) -> str:
        return f"{self.corpus}/{self.variant}"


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

    def variants(self) -> list[VariantResult]:
        return list(filter(None, map(self.variant, self.references())))

    def corpora(self) -> list[str]:
        return list(dict.fromkeys(reference.partition("/")[0] for reference in self.references()))

    def note(self, name: str, value: Any) -> None:
        write_json(self.folder / f"{name}.json", value)

    def noted(self, name: str) -> Any:
        file = self.folder / f"{name}.json"
        return read_json(file) if file.exists() else None
