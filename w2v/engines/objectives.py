"""What each objective asks of a tile. Engines read this table and never an objective's name."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal


class Loss(IntEnum):
    LOGISTIC = 0
    SOFTMAX = 1
    BPR = 2
    HINGE = 3


@dataclass(frozen=True)
class Objective:
    loss: Loss
    learning_rate: float
    # A window's output rows: its target and some noise, a Huffman path, or every word.
    outputs: Literal["sampled", "tree", "all"] = "sampled"
    # What a score estimates. `ratio` is log(p / q), for noise distribution q.
    score: Literal["ratio", "log_probability", "log_odds", "branch", "rank"] = "ratio"
    # A negative equal to the target gets no gradient. Redrawing it would bias the result.
    masks_target: bool = False

    @property
    def sampled(self) -> bool:
        return self.outputs == "sampled"

    @property
    def biased(self) -> bool:
        """Such scores need an output bias, and are trained less the log of their noise count."""
        return self.score in ("log_probability", "log_odds")


OBJECTIVES = {
    "negative_sampling": Objective(Loss.LOGISTIC, 0.05),
    "nce": Objective(Loss.LOGISTIC, 0.05, score="log_probability"),
    "sampled_logistic": Objective(Loss.LOGISTIC, 0.05, score="log_odds", masks_target=True),
    "sampled_softmax": Objective(Loss.SOFTMAX, 0.025, score="log_probability"),
    "bpr": Objective(Loss.BPR, 0.02, masks_target=True),
    "hinge": Objective(Loss.HINGE, 0.01, score="rank", masks_target=True),
    "hierarchical_softmax": Objective(Loss.LOGISTIC, 0.025, outputs="tree", score="branch"),
    "softmax": Objective(Loss.SOFTMAX, 0.025, outputs="all", score="log_probability"),
}
