"""The few fitted numbers that make a model's probabilities trustworthy."""

import numpy as np
from pydantic import BaseModel

from w2v.arrays import Array


class Correction(BaseModel, frozen=True):
    """The defaults change nothing. For a word of frequency u, the corrected logit is

    sharpness * (log u + scale * evidence + prior * (closed-form offset - log u)),

    plus `seen` if the context has that word already.
    """

    scale: float = 1.0
    prior: float = 1.0
    sharpness: float = 1.0
    seen: float = 0.0

    def towards_closed_form(self, share: float) -> "Correction":
        """The correction that lies `share` of the way from this one to none."""
        rest = max(0.0, 1 - share)
        return Correction(**{n: v + rest * (getattr(self, n) - v) for n, v in CLOSED_FORM})


CLOSED_FORM = Correction()


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
