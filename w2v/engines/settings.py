"""The settings of the engines that train on windows of text."""

from typing import Literal, Self

from pydantic import Field, model_validator

from w2v.engines.objectives import OBJECTIVES, Loss
from w2v.io.addresses import redact
from w2v.settings import Training, unknown_name


class WindowTraining(Training):
    """What word2vec and the language model have in common."""

    objective: str = Field(default="negative_sampling", description=f"{', '.join(OBJECTIVES)}.")
    window: int | None = Field(
        default=None, ge=1, le=1000, description="Context words on each side."
    )
    negatives: int | None = Field(
        default=None, ge=1, le=10_000, description="Noise words per target."
    )
    noise: str | None = Field(
        default=None, description="`unigram`, `log_uniform` or a file of weights."
    )
    noise_exponent: float | None = Field(
        default=None, description="Unigram noise is counts to this power."
    )
    subsample: float | None = Field(
        default=None, ge=0, lt=1, description="Thins out words more frequent than this; 0 is off."
    )
    margin: float | None = Field(default=None, gt=0, description="The margin of `hinge`.")
    subwords: bool = Field(default=False, description="Add hashed character n-grams.")
    min_n: int | None = Field(default=None, ge=1, le=20, description="The shortest n-grams.")
    max_n: int | None = Field(default=None, ge=1, le=20, description="The longest n-grams.")
    position_weights: bool = Field(
        default=False, description="CBOW learns how much each place in the window counts."
    )
    mask_session: bool = Field(
        default=False, description="No item is a negative in its own session."
    )
    vectors: Literal["input", "sum", "blend"] | None = Field(
        default=None, description="Publish the `input` matrix, or a `sum` or `blend` of both."
    )
    warm_start: str | None = Field(
        default=None, description="`champion`, a model or a vectors file."
    )
    warm_start_unrelated: bool = Field(
        default=False, description="The warm start was not trained on this corpus."
    )
    workers: int = Field(default=1, ge=1, le=1024, description="Replicas, each in its own process.")
    engine: Literal["auto", "numba", "torch", "triton"] = Field(
        default="auto", description="auto, numba, torch or triton."
    )
    batch_size: int | None = Field(
        default=None, ge=1, le=1 << 20, description="Windows in flight in `torch` and `triton`."
    )
    max_hours: float | None = Field(
        default=None, gt=0, description="A longer full `softmax` is refused."
    )

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        if self.objective not in OBJECTIVES:
            raise ValueError(unknown_name("objective", self.objective, OBJECTIVES))
        objective, chosen = OBJECTIVES[self.objective], f"with `objective: {self.objective}`"
        if not objective.sampled:
            self.refuse(["negatives", "noise", "noise_exponent"], chosen)
        if self.noise not in (None, "unigram"):
            self.refuse(["noise_exponent"], f"with `noise: {self.noise}`")
        if objective.loss != Loss.HINGE:
            self.refuse(["margin"], chosen)
        if objective.loss not in (Loss.BPR, Loss.HINGE):
            self.refuse(["mask_session"], chosen)
        if not self.subwords:
            self.refuse(["min_n", "max_n"], "without `subwords`")
        if not self.ngram_lengths:
            raise ValueError("`min_n` is above `max_n`. Swap them.")
        if self.architecture != "cbow":
            self.refuse(["position_weights"], "without `architecture: cbow`")
        if objective.outputs != "all":
            self.refuse(["max_hours"], chosen)
        if self.warm_start in (None, "champion"):
            self.refuse(["warm_start_unrelated"], "without a `warm_start` file or folder")
        if self.workers > 1 and self.device not in ("auto", "cpu", "cuda"):
            raise ValueError(
                "Several `workers` share out the CPU or all cards. Use `device: auto`."
            )
        if self.vectors in ("sum", "blend") and not self.outputs_are_word_vectors:
            raise ValueError(
                f"This variant's outputs are not word vectors. Remove `vectors: {self.vectors}`."
            )
        return self

    @property
    def public(self) -> Self:
        return self.changed(
            **{n: redact(v) for n in ("noise", "warm_start") if (v := getattr(self, n))}
        )

    @property
    def ngram_lengths(self) -> range:
        """From 3 to 6 as in fastText, unless that is ruled out by the one that is set."""
        shortest = self.min_n or min(3, self.max_n or 3)
        return range(shortest, 1 + (self.max_n or max(6, shortest)))

    @property
    def outputs_are_word_vectors(self) -> bool:
        return OBJECTIVES[self.objective].outputs != "tree"

    @property
    def needs_validation(self) -> bool:
        """Hinge only ranks, and masking a session skews the noise."""
        return OBJECTIVES[self.objective].score == "rank" or self.mask_session
