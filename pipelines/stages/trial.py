"""Puts one candidate through the checks that stand between it and the champion's place."""

from functools import cached_property
from typing import NamedTuple

from evaluation import soundness
from evaluation.leaderboard import counterpart
from evaluation.metrics import Score
from evaluation.soundness import Check
from pipelines.project.spec import Variant
from pipelines.promotion.refitting import model_to_serve
from pipelines.stages.model import UnloggedModelStage
from pipelines.stages.scores import EvaluationStage
from pipelines.tracking.live import LiveProgress
from w2v.data.cleaning import import_tokenizer
from w2v.errors import TemporaryError, UserError
from w2v.models.base import Model
from w2v.models.families import parse_variant

STAND_IN = "the champion's stand-in"
_OF_THE_MACHINE = {"engine", "device", "batch_size", "threads", "workers"}


class Outcome(NamedTuple):
    checks: list[Check]
    model: Model | None = None  # to be served, if all passed


class Trial:
    """One for each decision, so that the champion is scored once for all candidates."""

    def __init__(self, champion: Model | None, metric: str, scorer: EvaluationStage) -> None:
        self.champion, self.metric, self.scorer = champion, metric, scorer
        self.context, self.words = scorer.context, scorer.model.words
        self.stand_in: UnloggedModelStage | None = None

    def judge(self, evaluation: EvaluationStage) -> Outcome:
        """The checks that cost a training come last."""
        model, scores = evaluation.model.load(), evaluation.candidate.scores
        checks = [soundness.finite(model), soundness.unseen(model, self.words.corpus)]
        if _passed(checks):
            checks += [soundness.not_collapsed(model), soundness.beats_baseline(scores)]
        if self.champion and _passed(checks):
            model.tokenizer = import_tokenizer(model.vocabulary.lexicon.cleaning)
            counts = self.words.tokens.prepared.counts_of(self.champion.words)
            checks += [
                soundness.same_space(model, self.champion),
                soundness.keeps_vocabulary(model, self.champion, counts, self.words.min_count),
            ]
        if not _passed(checks):
            return Outcome(checks)
        score = scores[counterpart(scores, self.metric, validation=False)]
        held_out = not score.metric.questions
        if self.champion and held_out:
            checks.append(self._no_worse_on_the_test_part(score))
            if not _passed(checks):
                return Outcome(checks)
        result = evaluation.model.result
        watch = LiveProgress(
            f"{result.variant} on all data", self.context.stopping, self.context.store
        )
        served = model_to_serve(self.context.registry, result, watch)
        if self.champion and not held_out:
            score = self.scorer.scores(served, ())[score.name] if result.tokens else score
            checks.append(soundness.no_worse(score, self._champion_scores.get(score.name)))
        return Outcome(checks, served if _passed(checks) else None)

    def _no_worse_on_the_test_part(self, score: Score) -> Check:
        assert self.champion is not None
        if not self.champion.may_have_seen(self.words.corpus):
            return soundness.no_worse(score, self._champion_scores.get(score.name))
        try:
            rival = self._stand_in_scores.get(score.name)
        except TemporaryError:
            raise
        except UserError as error:
            finding = "The champion may have seen today's test data, and its recipe failed:"
            return Check("no_worse", False, f"{finding} {error}")
        return soundness.no_worse(score, rival, "that of the champion's recipe on today's data,")

    @cached_property
    def _champion_scores(self) -> dict[str, Score]:
        assert self.champion is not None
        return self.scorer.scores(self.champion, ["test"])

    @cached_property
    def _stand_in_scores(self) -> dict[str, Score]:
        """A variant with the champion's recipe has the same key, and so is not trained twice."""
        assert self.champion is not None
        stored = self.champion.settings.model_dump(exclude=_OF_THE_MACHINE, exclude_none=True)
        recipe = dict(self.champion.notes.get("recipe", stored))
        if recipe.get("warm_start") != "champion" and not recipe.get("warm_start_unrelated"):
            recipe.pop("warm_start", None)
        variant = Variant(STAND_IN, parse_variant(recipe, self.context.spec.kind))
        self.stand_in = UnloggedModelStage(self.context, self.words, variant)
        self.stand_in.build()
        return self.scorer.scores(self.stand_in.load(), ["test"])


def _passed(checks: list[Check]) -> bool:
    return all(check.passed for check in checks)
