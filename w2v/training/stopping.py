"""Early stopping: ends a run whose validation score has fallen, and goes back to its best epoch."""

from w2v.arrays import Array
from w2v.engines.base import Validator


class EarlyStopping:
    """Reads the scores from the history, so that a resumed run decides as it would have."""

    def __init__(self, weights: dict[str, Array], validate: Validator) -> None:
        self.validate = validate
        self.best = {name: array.copy() for name, array in weights.items()}

    @property
    def saved(self) -> dict[str, Array]:
        """What a checkpoint must hold of it."""
        return {f"best_{name}": array for name, array in self.best.items()}

    def note(self, history: list[dict[str, float]], weights: dict[str, Array]) -> None:
        if best_epoch(history) == len(history):
            for name, array in weights.items():
                self.best[name][...] = array


def best_epoch(history: list[dict[str, float]]) -> int:
    return int(max(history, key=lambda epoch: epoch["validation"])["epoch"])


def has_fallen(history: list[dict[str, float]], epochs: int, tolerance: float) -> bool:
    """Whether each of the last so many epochs was clearly worse than the best."""
    scores = [epoch["validation"] for epoch in history]
    return len(scores) > epochs and max(scores[-epochs:]) < (1 - tolerance) * max(scores)
