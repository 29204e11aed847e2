"""A model family in one file: a token's vector counts the tokens that come next to it."""

import numpy as np

from w2v.data.ids import BREAK
from w2v.engines.base import Engine, Plan
from w2v.models.base import Model
from w2v.settings import Training


class CountingEngine(Engine):
    portion = 1 << 20

    def __init__(self, weights):
        self.weights = weights

    def train(self, ids, rates, seed):
        both = (ids[:-1] != BREAK) & (ids[1:] != BREAK)
        pairs = ids[:-1][both], ids[1:][both]
        np.add.at(self.weights["inputs"], pairs, 1)
        np.add.at(self.weights["inputs"], pairs[::-1], 1)
        return 0.0, both.sum()


class CountingPlan(Plan):
    @classmethod
    def of(cls, vocabulary, settings):
        return cls(vocabulary, settings).changed(dim=len(vocabulary), epochs=1, learning_rate=1.0)

    def initial_weights(self):
        return {"inputs": np.full((self.settings.dim,) * 2, self.settings.smoothing, np.float32)}

    def engine(self, weights, ids):
        return CountingEngine(weights)


class Counting(Model):
    class Settings(Training):
        smoothing: float = 1.0

    plan_class = staticmethod(lambda: CountingPlan)

    def score(self, contexts):
        return np.log(self.weights["inputs"][contexts[:, -1]])
