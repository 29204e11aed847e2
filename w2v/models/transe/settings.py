"""The settings of TransE."""

from typing import Literal

from pydantic import Field

from w2v.settings import Training


class TransETraining(Training):
    architecture: Literal["transe"] = Field(default="transe", description="transe.")
    objective: Literal["hinge", "negative_sampling"] = Field(
        default="hinge", description="`hinge`, or the logistic loss of `negative_sampling`."
    )
    corruption: Literal["bernoulli", "uniform"] = Field(
        default="bernoulli", description="How to choose between replacing the head and the tail."
    )
    skip_known: bool = Field(default=True, description="A known triple is never a negative.")
    dim: int = Field(default=100, ge=1, le=4096, description="The length of a vector.")
    negatives: int = Field(
        default=8, ge=1, le=1000, description="Corrupted triples for each true one."
    )
    margin: float | None = Field(default=None, gt=0, description="The margin of either loss.")
    learning_rate: float = Field(default=0.1, gt=0, description="The rate of Adagrad.")
