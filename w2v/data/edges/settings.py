"""The settings of an edge list, and of the walks over it."""

from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from w2v.data.kind import CorpusSettings
from w2v.io.reading import Reading
from w2v.settings import Settings


class EdgeList(Settings):
    directed: bool = Field(default=False, description="Walks follow an edge from its first node.")
    columns: list[str] | None = Field(
        default=None, min_length=2, max_length=3, description="Two of nodes, and one of weights."
    )
    weighted: bool | None = Field(default=None, description="Whether a third column is weights.")


class EdgeSettings(Reading, CorpusSettings):
    edges: EdgeList = Field(description="Read a graph's edges, not text.")
    p: float = Field(default=1, ge=0.01, le=100, description="A higher one steps back less often.")
    q: float = Field(default=1, ge=0.01, le=100, description="A higher one stays nearer.")
    walks: int = Field(default=10, ge=1, le=10_000, description="From each node.")
    walk_length: int = Field(default=40, ge=2, le=1000, description="In nodes.")

    searchable: ClassVar[tuple[str, ...]] = ("p", "q", "walks", "walk_length")

    @model_validator(mode="before")
    @classmethod
    def _yes_or_settings(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The settings of the walks may stand under `edges` too."""
        own = {} if str(values["edges"]).lower() == "true" else values["edges"]
        if not isinstance(own, dict):
            return values
        inner = {name: value for name, value in own.items() if name not in cls.searchable}
        return {name: own[name] for name in own.keys() - inner} | values | {"edges": inner}

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        self.refuse(["column", "most_left_out"], "on edges")
        return self

    @property
    def preparation(self) -> dict[str, Any]:
        return self.model_dump(exclude={*self.searchable})
