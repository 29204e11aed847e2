"""The settings of a sequence recommender."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from w2v.engines.settings import WindowTraining
from w2v.models.sequence.encoders import Sizes

OBJECTIVES = ("sampled_softmax", "softmax", "negative_sampling", "bpr")


class RecommenderTraining(WindowTraining):
    architecture: Literal["sasrec", "gru4rec"] = Field(description="sasrec or gru4rec.")
    objective: str = Field(default=OBJECTIVES[0], description=f"{', '.join(OBJECTIVES)}.")
    layers: int | None = Field(default=None, ge=1, le=24, description="Of `sasrec` and `gru4rec`.")
    dropout: float | None = Field(
        default=None, ge=0, le=0.9, description="The share of its input that training hides."
    )
    weight_decay: float | None = Field(
        default=None, ge=0, le=10, description="How fast the items' vectors shrink."
    )
    lookahead: float | None = Field(
        default=None, ge=0, le=1, description="A later item counts this much of the one before."
    )
    patience: int | None = Field(
        default=None, ge=0, description="Stop after so many worse epochs; 0 never stops."
    )

    search_space: ClassVar[dict[str, Any]] = {
        "architecture": ["gru4rec", "sasrec"],
        "dim": [64, 100, 200],
        "layers": [1, 2],
        "negatives": [128, 512, 2048],
        "noise_exponent": {"low": 0, "high": 0.75},
        "dropout": {"low": 0.1, "high": 0.6},
        "lookahead": {"low": 0.1, "high": 0.7},
        "weight_decay": {"times": [0.3, 2]},
        "epochs": {"times": [0.6, 2]},
        "learning_rate": {"times": [0.3, 2]},
    }

    @model_validator(mode="after")
    def _suits_a_recommender(self) -> Self:
        chosen = f"with `architecture: {self.architecture}`"
        if self.objective not in OBJECTIVES:
            raise ValueError(f"The `objective` {chosen} is one of: {', '.join(OBJECTIVES)}.")
        self.refuse(["subwords", "mask_session", *["subsample"] * bool(self.subsample)], chosen)
        return self

    @property
    def outputs_are_word_vectors(self) -> bool:
        return False

    @property
    def needs_validation(self) -> bool:
        return True

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.architecture, self.dim, self.layers or 1, self.window or 1)
