"""What the latest runs made: small files, so that a query needs neither Dagster nor MLflow."""

from typing import Any
from urllib.parse import quote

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
    experiment: bool = False

    @property
    def key(self) -> str:
        return self.model.partition("/")[2]

    @property
    def reference(self) -> str:
        return f"{self.corpus}/{self.variant}"

    @property
    def exact_reference(self) -> str:
        """Never means a later model, so it is the one to give in advice."""
        return f"{self.reference}@{self.key[:6]}"

    def __str__(self) -> str:
        return self.reference + " (an experiment)" * self.experiment


class Results:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folder = workspace, workspace / "results"

    def record(self, result: VariantResult) -> None:
        """As its variant's latest model. The project's own stays on record beside an experiment."""
        name = f"{quote(result.corpus, '')}/{quote(result.variant, '')}.json"
        for folder in ["variants"] if result.experiment else ["project", "variants"]:
            write_json(self.folder / folder / name, result.model_dump())

    def variant(self, reference: str) -> VariantResult | None:
        """`reference` is CORPUS/VARIANT, or an exact one."""
        return next(
            (r for r in self.variants() if reference in (r.reference, r.exact_reference)), None
        )

    def references(self) -> list[str]:
        return list(dict.fromkeys(result.reference for result in self.variants()))

    def variants(self) -> list[VariantResult]:
        """Each variant's latest model, and then the project's own."""
        patterns = (f"{folder}/*/[!.]*.json" for folder in ("variants", "project"))
        return [
            VariantResult(**read_json(f)) for p in patterns for f in sorted(self.folder.glob(p))
        ]

    def corpora(self) -> list[str]:
        return list(dict.fromkeys(reference.partition("/")[0] for reference in self.references()))

    def note(self, name: str, value: Any) -> None:
        write_json(self.folder / f"{name}.json", value)

    def noted(self, name: str) -> Any:
        file = self.folder / f"{name}.json"
        return read_json(file) if file.exists() else None
