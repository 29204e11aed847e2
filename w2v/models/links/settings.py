"""The settings of TransE and RotatE."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from w2v.settings import Training


class LinkTraining(Training):
    architecture: Literal["transe", "rotate"] = Field(
        default="transe", description="transe or rotate."
    )
    objective: Literal["sampled_softmax", "negative_sampling", "hinge"] | None = Field(
        default=None, description="sampled_softmax, negative_sampling or hinge."
    )
    corruption: Literal["bernoulli", "uniform"] = Field(
        default="uniform", description="How to choose between replacing the head and the tail."
    )
    skip_known: bool = Field(default=True, description="A known triple is never a negative.")
    dim: int = Field(default=200, ge=1, le=4096, description="The length of a vector.")
    negatives: int | None = Field(
        default=None, ge=1, le=20_000, description="Entities that a batch shares."
    )
    adversarial: float | None = Field(
        default=None, ge=0, description="How much more the hard negatives count; 0 is not at all."
    )
    margin: float | None = Field(
        default=None, gt=0, description="Of `hinge` or `negative_sampling`."
    )
    warm_start: str | None = Field(default=None, description="`champion`, or a model folder.")
    patience: int | None = Field(
        default=None, ge=0, description="Stop after so many worse epochs; 0 never stops."
    )

    search_space: ClassVar[dict[str, Any]] = {
        "architecture": ["transe", "rotate"],
        "dim": [100, 200, 400],
        "negatives": {"times": [0.25, 4]},
        "epochs": {"times": [0.5, 2]},
        "learning_rate": {"times": [0.3, 3]},
    }

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        if self.objective == "sampled_softmax":
            self.refuse(["adversarial", "margin"], "with `objective: sampled_softmax`")
        if self.architecture == "rotate" and self.dim % 2:
            raise ValueError("`rotate` turns pairs of numbers. Make `dim` even.")
        return self

    @property
    def needs_validation(self) -> bool:
        return True
