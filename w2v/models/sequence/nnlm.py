"""The feed-forward language model that word2vec simplified (Bengio et al. 2003)."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from w2v.arrays import Array
from w2v.data.kind import Kind
from w2v.data.questions import NO_WORD
from w2v.engines.base import Plan
from w2v.engines.objectives import OBJECTIVES
from w2v.engines.settings import WindowTraining
from w2v.models.predictive.model import PredictiveModel


class LanguageModelTraining(WindowTraining):
    architecture: Literal["nnlm"] = Field(default="nnlm", description="nnlm.")
    hidden: int | None = Field(default=None, ge=1, le=65_536, description="Hidden units of `nnlm`.")

    @model_validator(mode="after")
    def _predicts_every_word(self) -> Self:
        self.refuse(["subwords", "mask_session"], "with `architecture: nnlm`")
        if self.subsample:
            raise ValueError("`nnlm` predicts every next word. Remove `subsample`.")
        if OBJECTIVES[self.objective].score == "rank":
            raise ValueError(f"`nnlm` needs probabilities, and `{self.objective}` gives none.")
        return self

    @property
    def outputs_are_word_vectors(self) -> bool:
        return False


class LanguageModel(PredictiveModel):
    Settings = LanguageModelTraining

    @staticmethod
    def plan_class() -> type[Plan]:
        from w2v.models.sequence.nnlm_training import LanguageModelPlan  # loads torch

        return LanguageModelPlan

    @staticmethod
    def takes(kind: Kind) -> bool:
        return kind.task == "neighbour"

    @property
    def task(self) -> str:
        return "next_word"

    def states(self, contexts: Array) -> Array:
        window = self.settings.window or 0
        last = np.pad(contexts, [(0, 0), (window, 0)], constant_values=NO_WORD)[:, -window:]
        joined = (self.weights["inputs"][last] * (last != NO_WORD)[..., None]).reshape(
            len(last), -1
        )
        return np.tanh(joined @ self.weights["hidden"] + self.weights["hidden_bias"])

    def rotated(self, rotation: Array) -> Self:
        """Rotates the inputs, and the hidden layer's view of each, so that scores do not change."""
        inputs, hidden = self.weights["inputs"] @ rotation, self.weights["hidden"]
        turned = (rotation.T @ hidden.reshape(-1, self.dim, hidden.shape[1])).reshape(hidden.shape)
        return replace(self, weights=self.weights | {"inputs": inputs, "hidden": turned})
