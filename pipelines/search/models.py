"""A trial's model: trained by the pipeline's own stages, so that it shares their cache."""

from dataclasses import replace
from typing import Any

from evaluation.metrics import Score
from evaluation.tasks.scoring import each_score
from pipelines.stages.base import Context
from pipelines.stages.corpus import CorpusStage, TokensStage, VocabularyStage
from pipelines.stages.model import UnloggedModelStage
from pipelines.stages.scores import EvaluationStage, ranking_metric
from w2v.data.cleaning import import_tokenizer
from w2v.data.corpus import Part
from w2v.errors import UserError
from w2v.settings import unknown_name


class TrialModel(UnloggedModelStage):
    """It is neither logged nor pinned: most are removed as soon as they are scored."""

    @classmethod
    def of(
        cls, corpus: CorpusStage, name: str, settings: dict[str, Any], values: dict[str, Any]
    ) -> "TrialModel":
        """`settings` are the corpus's, and `values` the variant's."""
        context: Context = replace(corpus.context, spec=corpus.spec.with_recipe(settings, values))
        context.inputs = corpus.context.inputs
        words = VocabularyStage(context, TokensStage(context, corpus))
        return cls(context, words, replace(context.spec.searched, name=name))

    def prepare(self) -> None:
        self.words.tokens.build()
        self.words.build()

    def build(self) -> None:
        """Once it is prepared."""
        self.build_unpinned()


class Judge:
    """Scores every trial on one corpus's questions, whatever its own corpus settings are."""

    def __init__(self, plain: TrialModel) -> None:
        self.corpus, self.metric = plain.words.corpus, ranking_metric(plain.spec)
        self.benchmarks = EvaluationStage(plain.context, plain).benchmarks

    def score(self, trial: TrialModel, part: Part) -> Score:
        model, wanted = trial.load(), self.metric.removeprefix("validation_")
        if model.may_have_seen(self.corpus):
            raise UserError("Its `warm_start` may have been trained on the held-out data.")
        model.tokenizer = import_tokenizer(self.corpus.vocabulary.lexicon.cleaning)
        own = [each for each in self.benchmarks if wanted.startswith(each.name)]
        names = []
        for score in each_score(model, self.corpus, own, [part]):
            if score.metric.name == wanted:
                return score
            names.append(score.metric.name)
        raise UserError(
            unknown_name("`metric`", wanted, [*names, *(b.name for b in self.benchmarks)])
        )
