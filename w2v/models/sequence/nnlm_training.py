"""Trains the language model on the torch engine's band tiles, through a hidden layer."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.vocabulary import Vocabulary
from w2v.engines.band import SPAN, tiles_in_flight
from w2v.engines.base import Engine
from w2v.engines.plan import SAFE_HITS
from w2v.engines.settings import WindowTraining
from w2v.engines.torch.architectures import States
from w2v.engines.torch.engine import TorchEngine
from w2v.engines.torch.tiles import Tiles
from w2v.models.predictive.plan import PredictivePlan


class LanguageModelPlan(PredictivePlan):
    torch_only = True

    @classmethod
    def defaults(cls, vocabulary: Vocabulary, settings: WindowTraining) -> dict[str, Any]:
        chosen = super().defaults(vocabulary, settings)
        own = {"window": 3, "subsample": 0.0, "hidden": settings.dim}
        return chosen | own | {"epochs": max(1, chosen["epochs"] // 5)}

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes, hidden = super().shapes, vars(self.settings)["hidden"]
        return shapes | {
            "outputs": (shapes["outputs"][0], hidden),
            "hidden": (self.window * self.settings.dim, hidden),
            "hidden_bias": (hidden,),
        }

    @property
    def state_rows(self) -> int:
        return self.window

    @property
    def initial_limits(self) -> dict[str, float]:
        return super().initial_limits | {"hidden": np.sqrt(3 / self.shapes["hidden"][0])}

    def engine(self, weights: dict[str, Array], corpus: Corpus) -> Engine:
        return LanguageModelEngine(self, weights)


class LanguageModelEngine(TorchEngine):
    def states(self, tiles: Tiles, inputs: Tensor, rate: float) -> States:
        """Each target has one state: the words before it in its line, through a tanh layer."""
        window, (input_lines, target_lines) = self.plan.window, tiles.lines_of_sides(self.band)
        before = torch.arange(SPAN + window - 1, device=self.device).unfold(0, window, 1)
        same_line = input_lines[:, before] == target_lines[..., None]
        layer = [self.weights["hidden"], self.weights["hidden_bias"]]
        leaves = [tensor.detach().requires_grad_() for tensor in (inputs, *layer)]
        joined = (leaves[0][:, before] * same_line[..., None]).flatten(2)
        states = torch.tanh(joined @ leaves[1] + leaves[2])
        # Every window hits the layer, and has as many active inputs as the layer has rows.
        hits = SPAN * tiles_in_flight(self.plan) * max(1, len(layer[0]) / 100)

        def backward(gradient: Tensor) -> Tensor:
            of_inputs, *of_layer = torch.autograd.grad(states, leaves, gradient)
            for weight, own in zip(layer, of_layer, strict=True):
                weight.add_(own, alpha=-rate * min(1, SAFE_HITS / hits))
            return of_inputs

        return States(states.detach(), torch.diag_embed((target_lines >= 0).float()), backward)
