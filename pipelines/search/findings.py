"""What a search has found."""

from typing import TYPE_CHECKING, Any

import yaml
from pydantic import BaseModel

from w2v.io.addresses import redact

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

FEWEST_FOR_IMPORTANCE = 5


class Found(BaseModel):
    """One trial."""

    number: int
    values: dict[str, Any]
    score: float
    seconds: float  # of training
    minute: float  # of the search, when it was scored
    pruned: bool
    run_id: str
    cut_short: bool  # it had no time for all its epochs
    # Of those whose weights are kept:
    variant: str = ""
    model: str = ""  # its cache entry
    test: dict[str, float] = {}


class Findings(BaseModel):
    metric: str
    run_id: str
    corpus: dict[str, Any]  # the winner's settings
    variant: dict[str, Any]
    trials: list[Found]  # best first, and the pruned ones last
    importances: dict[str, float]

    @property
    def progress(self) -> list[Found]:
        """The trials that were the best so far when they ended."""
        finished = [trial for trial in self.trials if not trial.pruned]
        return [
            trial
            for place, trial in reversed(list(enumerate(finished)))
            if all(better.minute > trial.minute for better in finished[:place])
        ]

    def as_yaml(self, corpus: str) -> str:
        shown = {k: redact(v) if isinstance(v, str) else v for k, v in self.variant.items()}
        project = {"corpora": {corpus: self.corpus}} if self.corpus else {}
        project["variants"] = {"winner": shown}
        return yaml.safe_dump(project, sort_keys=False, allow_unicode=True)


def importances(trials: list["FrozenTrial"]) -> dict[str, float]:
    """Each setting's share of the differences among the short trainings, which all trials have."""
    import optuna

    if len(trials) < FEWEST_FOR_IMPORTANCE or len({t.intermediate_values[0] for t in trials}) < 2:
        return {}
    study = optuna.create_study(direction="maximize")
    for trial in trials:
        study.add_trial(
            optuna.trial.create_trial(
                params=trial.params,
                distributions=trial.distributions,
                value=trial.intermediate_values[0],
            )
        )
    evaluator = optuna.importance.MeanDecreaseImpurityImportanceEvaluator(seed=0)
    shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: round(float(share), 3) for name, share in shares.items()}
