from typing import Literal

from pydantic import Field

from w2v.settings import Settings, Training


class TripleFiles(Settings):
    """The corpus's `source` holds the training triples."""

    validation: str | None = Field(
        default=None, description="Triples that choose between variants."
    )
    test: str | None = Field(default=None, description="By default a hashed share of the source.")


class GraphTraining(Settings):
    """One variant of TransE."""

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
    epochs: int | None = Field(
        default=None, ge=1, le=100_000, description="Passes over the triples."
    )
    learning_rate: float = Field(default=0.1, gt=0, description="The rate of Adagrad.")
    seed: int = Field(default=1, ge=0, description="The same seed gives the same model on a CPU.")
    threads: int | None = Training.model_fields["threads"]  # type: ignore[assignment]
    device: str = Training.model_fields["device"]  # type: ignore[assignment]
