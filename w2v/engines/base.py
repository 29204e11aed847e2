"""What the training loop asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from w2v.arrays import Array
from w2v.training.plan import Plan
from w2v.training.schedule import Portion, Schedule


class Engine(ABC):
    row_multiple = 1  # rows of the weights must be padded to a multiple of this many floats
    threads = 1  # calls of `train` that may run at once
    portion: int  # tokens that one call should get
    weights: dict[str, Any]  # the live weights, as arrays or tensors

    @abstractmethod
    def __init__(self, plan: Plan, weights: dict[str, Array]) -> None: ...

    def feed(self, schedule: Schedule) -> Callable[[Portion], Any]:
        """A function that fetches a portion's ids, as `train` takes them."""
        return schedule.gather

    @abstractmethod
    def train(self, ids: Any, rates: tuple[float, float], seed: int) -> tuple[float, float]:
        """Train on ids that end with a break, at a rate that moves from one value to the other.

        Returns the summed loss and the number of (input, target) pairs.
        """

    def host_weights(self) -> dict[str, Array]:
        return self.weights

    def peak_device_bytes(self) -> int:
        return 0
