"""The stages of text and of sessions, which differ only in how they are read and scored."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from evaluation.heldout import HeldOut
from evaluation.language_model import next_word_scores
from evaluation.recalibration import Analysis, analyse
from evaluation.scores import Score
from evaluation.sessions import baseline_scores, session_scores
from pipelines.cache import Stage, Summary
from pipelines.project import CorpusSpec, Variant
from pipelines.stages.base import CorpusStages, VariantStages, draw
from pipelines.workspace import Workspace
from w2v.corpus.cleaning import Cleaner, import_tokenizer
from w2v.corpus.encoding import Corpus
from w2v.corpus.preparation import Prepared, prepare_text
from w2v.corpus.rules import SAMPLE_FILES, complete_rules
from w2v.corpus.sessions import prepare_sessions
from w2v.corpus.sources import SourceFile
from w2v.corpus.tokenising import tokenise_file
from w2v.corpus.tokens import Tokens
from w2v.huffman import HuffmanTree
from w2v.model import Model
from w2v.noise import NoiseTable
from w2v.settings import Cleaning, Reading, Training
from w2v.storage import write_model
from w2v.training.fitting import fit
from w2v.training.plan import Plan, completed

COMMONEST = 20


class WordStages(CorpusStages):
    def __init__(self, workspace: Workspace, spec: CorpusSpec) -> None:
        super().__init__(workspace, spec)
        settings = spec.settings
        unused = set() if settings.phrases else {"min_count"}
        inputs = [
            self.reading_key(),
            settings.model_dump(exclude={*Cleaning.model_fields, *unused}),
        ]
        self.tokens = self.stage("tokens", inputs, lambda folder: self.prepare(folder).statistics)
        self.vocabulary = self.stage(
            "vocabulary", [self.tokens.key, settings.min_count], self._encode
        )

    @abstractmethod
    def reading_key(self) -> object: ...

    @abstractmethod
    def prepare(self, folder: Path) -> Prepared: ...

    @property
    def prepared(self) -> Prepared:
        return Prepared(self.tokens.folder)

    @cached_property
    def encoded(self) -> Corpus:
        return Corpus(self.vocabulary.folder)

    @cached_property
    def heldout(self) -> HeldOut:
        return HeldOut.of(self.prepared)

    def _encode(self, folder: Path) -> Summary:
        prepared = self.prepared
        vocabulary = prepared.encode(self.spec.settings, folder).vocabulary
        draw(folder, "frequencies", vocabulary.counts)
        return {
            "words": len(vocabulary),
            "min_count": prepared.min_count(self.spec.settings),
            "coverage": int(vocabulary.counts.sum()) / prepared.train.total,
            "commonest": vocabulary.words[:COMMONEST],
        }

    def variant(self, variant: Variant, champion: Callable[[], Path | None]) -> VariantStages:
        return WordVariant(self, variant, champion)


class TextStages(WordStages):
    """Each file is a stage of its own, so that only new or changed ones are read."""

    default_metric = "heldout_mrr"

    def reading_key(self) -> object:
        return [stage.key for stage in self._files]

    @cached_property
    def _rules(self) -> Cleaning:
        settings, files = self.spec.settings, self.inputs.source
        key = [self.inputs.pinned(settings.model_dump()), self.digests[:SAMPLE_FILES]]
        stage = self.stage("rules", key, lambda _: complete_rules(settings, files).model_dump())
        return Cleaning.model_validate(stage.summary)

    @cached_property
    def _files(self) -> list[Stage]:
        reading = self.spec.settings.model_dump(include=set(Reading.model_fields))
        code = self.inputs.digests(self.inputs.files(*self.inputs.tokenizer_file))
        return [
            self.stage("file", [content, reading, self._rules, code], partial(self._tokenise, file))
            for file, content in zip(self.inputs.source, self.digests, strict=True)
        ]

    def _tokenise(self, file: SourceFile, folder: Path) -> Summary:
        cleaner = Cleaner(self._rules, import_tokenizer(self._rules))
        with self.inputs.unchanged([file]):
            return {"tokens": tokenise_file(file, self.spec.settings, cleaner, folder).total}

    def prepare(self, folder: Path) -> Prepared:
        parts = [Tokens(stage.folder) for stage in self._files]
        return prepare_text(parts, self.spec.settings, self._rules, folder)

    def heldout_scores(self, model: Model) -> dict[str, Score]:
        if model.predictor.settings.architecture == "nnlm":
            return next_word_scores(model, self.encoded)
        return self.heldout.score(model)


class SessionStages(WordStages):
    default_metric = "hit_rate_10"

    def reading_key(self) -> object:
        return self.digests

    def prepare(self, folder: Path) -> Prepared:
        with self.inputs.unchanged(self.inputs.source):
            return prepare_sessions(self.inputs.source, self.spec.settings, folder)

    def heldout_scores(self, model: Model) -> dict[str, Score]:
        heldout = self.prepared.heldout
        return session_scores(model, heldout) | baseline_scores(self.encoded, heldout)


class WordVariant(VariantStages):
    def __init__(
        self, words: WordStages, variant: Variant, champion: Callable[[], Path | None]
    ) -> None:
        super().__init__(words, variant)
        assert isinstance(variant.settings, Training)
        self.words, self.settings, self._champion = words, variant.settings, champion
        key = [words.vocabulary.key, self.settings_key]
        self.tables = {
            "subsampling": words.stage("subsampling", key, self._subsampling),
            "noise_table": words.stage("noise_table", key, self._noise_table),
        }

    @cached_property
    def _fresh_plan(self) -> Plan:
        return Plan.of(self.words.encoded.vocabulary, self.settings)

    def _subsampling(self, folder: Path) -> Summary:
        plan = self._fresh_plan
        np.save(folder / "keep.npy", plan.keep)
        draw(folder, "subsampling", plan.keep)
        return {
            "subsample": plan.settings.subsample,
            "tokens_kept": float(np.average(plan.keep, weights=plan.vocabulary.counts)),
            "words_thinned": int((plan.keep < 1).sum()),
        }

    def _noise_table(self, folder: Path) -> Summary:
        plan = self._fresh_plan
        if plan.tree:
            np.save(folder / "tree.npy", plan.tree.children)
            draw(folder, "code_lengths", plan.tree.paths.lengths)
            return {
                "mean_code_length": plan.outputs_per_window,
                "longest_code": plan.tree.paths.nodes.shape[1],
            }
        if plan.noise:
            np.savez(folder / "noise.npz", **vars(plan.noise))
            draw(folder, "noise", plan.noise.probabilities, plan.frequencies)
            entropy = -plan.noise.probabilities @ plan.noise.log_probabilities
            return {"noise": plan.settings.public.noise, "effective_words": float(np.exp(entropy))}
        return {"noise": "none: the full softmax scores every word"}

    def _stored_plan(self) -> Plan:
        vocabulary, settings = self.words.encoded.vocabulary, self.settings
        if settings.warm_start == "champion":  # the first run has none, and starts cold
            champion = self._champion()
            settings = settings.changed(warm_start=champion and str(champion))
        noise, tree = (self.tables["noise_table"].folder / f for f in ("noise.npz", "tree.npy"))
        return Plan(
            vocabulary,
            completed(settings, vocabulary),
            keep=np.load(self.tables["subsampling"].folder / "keep.npy"),
            noise=NoiseTable(**np.load(noise)) if noise.exists() else None,
            tree=HuffmanTree(np.load(tree)) if tree.exists() else None,
        )

    def train(self, folder: Path) -> Model:
        checkpoints, title = self.words.workspace / "checkpoints", self.variant.name
        store = partial(write_model, folder=folder)
        return fit(self.words.encoded, self._stored_plan(), checkpoints, title, store)

    def analyse(self, model: Model) -> Analysis:
        return analyse(model, self.words.heldout, self.words.encoded)
