"""A user's own metric: a function from a model to a number, or to one number for each example."""

import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.metrics import Metric, Score, by_name
from w2v.errors import UserError
from w2v.models.base import Model


def score_name(metric: str) -> str:
    """`module.function`, which no score of ours can be called."""
    return metric.replace(":", ".")


@dataclass(frozen=True)
class OwnMetric:
    reference: str  # module:function
    function: Callable[[Model], Any]
    version: str  # of its code and data
    guard: Callable[[], AbstractContextManager[None]] = nullcontext  # around each call

    @property
    def name(self) -> str:
        return score_name(self.reference)

    def score(self, model: Model) -> dict[str, Score]:
        """Higher is better. NaN marks an example that the model cannot answer."""
        with self.guard():
            answer = self._call(model)
        values = np.atleast_1d(np.asarray(answer))
        if values.dtype.kind not in "biuf" or values.ndim > 1:
            raise UserError(
                f"The `metric` {self.reference} returned {answer!r:.60}. "
                "Return a number, or a list with a number for each example."
            )
        description = (self.function.__doc__ or "Your own metric.").strip().splitlines()[0]
        metric = Metric(self.name, description, questions=self.version)
        return by_name([Score(values.astype(np.float64), metric)])

    def _call(self, model: Model) -> Any:
        try:
            return self.function(model)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[:2][-1]  # within the user's function
            raise UserError(
                f"The `metric` {self.reference} raised {type(error).__name__}: {error} "
                f"({place.filename}, line {place.lineno})"
            ) from error
