"""What the training loop asks of a model family: a plan, and an engine that carries it out."""

import copy
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from w2v.arrays import Array
from w2v.data.corpus import Corpus, TrainingData
from w2v.data.vocabulary import Vocabulary
from w2v.placement import on_host
from w2v.resources import usable_cores
from w2v.sampling.schedule import Portion, Schedule

T = TypeVar("T")
Validator = Callable[[dict[str, Array]], float]  # a positive score; higher is better


def chosen(value: T | None) -> T:
    assert value is not None, "Plan.of fills in every open setting"
    return value


class Engine(ABC):
    row_multiple = 1  # rows of the weights must be padded to a multiple of this many floats
    threads = 1  # calls of `train` that may run at once
    portion: int  # tokens that one call should get
    weights: dict[str, Any]  # the live weights, as arrays or tensors

    def feed(self, schedule: Schedule) -> Callable[[Portion], Any]:
        """A function that fetches a portion's ids, as `train` takes them."""
        return schedule.gather

    @abstractmethod
    def train(self, ids: Any, rates: tuple[float, float], seed: int) -> tuple[float, float]:
        """Train on ids that end with a break, at a rate that moves from one value to the other.

        Returns the summed loss and the number of (input, target) pairs.
        """

    def host_weights(self) -> dict[str, Array]:
        return {name: on_host(weight) for name, weight in self.weights.items()}

    def peak_device_bytes(self) -> int:
        return 0


@dataclass
class Plan(ABC):
    """One variant on one corpus, with a value for every setting."""

    vocabulary: Vocabulary
    settings: Any

    @classmethod
    @abstractmethod
    def of(cls, vocabulary: Vocabulary, settings: Any) -> Self:
        """Chooses, from the corpus, whatever the settings leave open."""

    @abstractmethod
    def initial_weights(self) -> dict[str, Array]:
        """All that training changes, and so all that a checkpoint holds."""

    @abstractmethod
    def engine(self, weights: dict[str, Array], corpus: Corpus) -> Engine:
        """An engine that trains `weights` on portions of the corpus's ids."""

    def validator(self, corpus: Corpus) -> Validator | None:
        """What decides when to stop early, for a plan that has `patience`."""
        return None

    def settled(self) -> Self:
        """The plan with its device chosen and checked. This may take seconds."""
        return self

    def finished(self, weights: dict[str, Array]) -> dict[str, Array]:
        """The arrays that the model stores."""
        return weights

    def remembered(self, corpus: Corpus) -> dict[str, Array]:
        """What the model stores of the corpus itself."""
        return {}

    def inherited(self) -> list[TrainingData | None]:
        """What the initial weights have been trained on already."""
        return []

    def describe(self, table: str, corpus: Corpus) -> tuple[dict[str, Any], dict[str, Any]]:
        """Facts on one of its family's `tables`, and the data of its plots by their names."""
        raise KeyError(table)

    def hits(self) -> dict[str, Array]:
        """How often each row is updated in all, for the weights that not every step touches."""
        return {}

    def changed(self, **settings: Any) -> Self:
        """For settings that no table depends on: it shares the tables made so far."""
        plan = copy.copy(self)
        plan.settings = self.settings.changed(**settings)
        return plan

    @property
    def default_rate(self) -> float:
        """A run that diverges at this rate, or a lower one, starts again at half its rate."""
        return 0.0

    @property
    def hopeless_loss(self) -> float:
        """A mean loss above this means that training has diverged."""
        return math.inf

    @property
    def examples(self) -> int:
        """The tokens or triples of one epoch."""
        return int(self.vocabulary.counts.sum())

    @property
    def weight_bytes(self) -> int:
        return 8 * len(self.vocabulary) * int(self.settings.dim)

    @property
    def seed(self) -> int:
        return int(self.settings.seed)

    @property
    def workers(self) -> int:
        return 1

    @property
    def patience(self) -> int:
        """Training stops once so many epochs in a row are worse on validation. 0 never stops."""
        return 0

    @property
    def tolerance(self) -> float:
        """Of the best validation score. Less is noise, which a falling rate will make up for."""
        return 0.03

    @property
    def epochs(self) -> int:
        return chosen(self.settings.epochs)

    @property
    def learning_rate(self) -> float:
        return chosen(self.settings.learning_rate)

    @property
    def local_workers(self) -> int:
        return int(os.environ.get("LOCAL_WORLD_SIZE", self.workers))  # set by torchrun

    @property
    def threads(self) -> int:
        return self.settings.threads or max(1, usable_cores() // self.local_workers)
