"""What a kind of corpus has to say, and the list of kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from w2v import defaults
from w2v.arrays import Array
from w2v.data.cleaning import Tokenizer
from w2v.data.corpus import Corpus, Prepared, encode_sequences
from w2v.data.questions import Questions, draw_pairs
from w2v.data.tokens import Tokens
from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.errors import UserError
from w2v.io.checksums import digest
from w2v.io.files import write_json
from w2v.settings import Settings, own_values

if TYPE_CHECKING:
    from w2v.io.source_file import SourceFile  # fsspec is slow to import

# By the name that a model stores. Each is imported when it is first needed.
KINDS = {
    "text": "w2v.data.text.kind:Text",
    "sessions": "w2v.data.sessions.kind:Sessions",
    "baskets": "w2v.data.sessions.kind:Baskets",
    "graph": "w2v.data.triples.kind:Triples",
    "edges": "w2v.data.edges.kind:Edges",
}
_OFF = ("none", "false")

# From [questions, length] contexts to a score for every token; higher is likelier.
Scorer = Callable[[Array], Any]


class CorpusSettings(Settings):
    """Everything between a source and its encoded ids."""

    holdout: float | None = Field(
        default=None, ge=0, le=0.5, description="The share kept for validation and test."
    )

    searchable: ClassVar[tuple[str, ...]] = ()  # these leave the held-out examples as they are

    @property
    def preparation(self) -> dict[str, Any]:
        """Those that `Kind.prepare` depends on."""
        return self.model_dump()

    @property
    def encoding_settings(self) -> dict[str, Any]:
        """Those that only `Kind.encode` depends on."""
        return self.model_dump(exclude={*self.preparation})

    @property
    def chooses_held_out(self) -> bool:
        """Whether the user has said what to hold out."""
        return self.holdout is not None

    @property
    def splitting(self) -> dict[str, Any]:
        """Those that decide, beside the cleaning rules, which examples are held out first."""
        return self.model_dump(exclude={"holdout", *self.searchable})


class SequenceSettings(CorpusSettings):
    min_count: int | None = Field(default=None, ge=1, description="Rarer words are left out.")

    searchable: ClassVar[tuple[str, ...]] = ("min_count",)

    @property
    def preparation(self) -> dict[str, Any]:
        return self.model_dump(exclude={"min_count"})


@dataclass(frozen=True)
class Source:
    """What a kind reads: files, or else rows from Python. The pipeline adds a cache."""

    files: Sequence["SourceFile"] = ()
    rows: Iterable[Iterable[str]] | None = None
    tokenizer: Tokenizer | None = None
    version: str = ""  # of the other files and the code that reading depends on

    def read(
        self, file: "SourceFile", how: Any, read: Callable[[Path], Tokens], folder: Path
    ) -> Tokens:
        """One file's tokens, which depend on nothing but its content and `how`."""
        return read(folder)


class Kind(ABC):
    """The defaults here suit any corpus whose lines are sequences of tokens."""

    Settings: type[CorpusSettings] = SequenceSettings
    setting = ""  # a corpus that has this setting is of this kind
    token, tokens = "word", "words"  # what it calls the things that get vectors
    examples, example_tokens = "tokens", 1  # what its size is counted in
    holds = "sequences"  # a family trains on the kinds that hold what it reads
    task = "neighbour"  # what its held-out parts ask of a model
    architecture = "skipgram"  # of a variant that names none
    holdout = 0.02
    opaque = False  # tokens are ids, with no spelling to clean or take apart
    unordered = False  # a line is a set, and is shuffled for each epoch
    forwards = False  # a token is predicted only from those before it
    recommends = False  # an answer ranks the tokens that its context does not have yet
    offers_known = True  # by default, a token that its context has may be an answer
    refits = False  # what is held out would be missed, so a champion is trained again on all
    continues = False  # no rotation aligns two trainings, so that one starts from the champion
    recency = 1.0  # in a context, each token counts this much of the next
    presets: tuple[str, ...] = ()  # the recipes that `variant` and `tuned` know

    @abstractmethod
    def read(self, source: Source, settings: Any, folder: Path) -> Prepared:
        """Reads the source and splits it."""

    def given(self, settings: Any) -> "Kind":
        """Itself, or a relative that these settings choose."""
        return self

    def prepare(self, source: Source, settings: CorpusSettings, folder: Path) -> Prepared:
        """Reads the source, and notes the rule by which it was split."""
        prepared = self.read(source, settings, folder)
        lexicon = prepared.lexicon
        rule = digest([lexicon.kind, lexicon.cleaning, settings.splitting, source.version])
        write_json(folder / "split.json", prepared.split.model_dump() | {"rule": rule})
        return prepared

    def more_tokens(
        self, source: Source, settings: Any, lexicon: Lexicon, folder: Path
    ) -> Prepared:
        """Reads more data for a model that has this lexicon, so that its tokens are made alike."""
        return self.prepare(source, settings, folder)

    def contexts(self, source: Source, lexicon: Lexicon) -> Mapping[str, list[str]]:
        """Reads the contexts to recommend for, by their ids."""
        raise UserError("Only a model of sessions reads them from a table. Give a list of lists.")

    def listed(self, path: Any, lexicon: Lexicon) -> list[str]:
        """Reads the tokens that a file lists."""
        raise UserError("Only a model of sessions reads ids from a file. Give a list.")

    def share_held_out(self, settings: CorpusSettings) -> float:
        return self.holdout if settings.holdout is None else settings.holdout

    def min_count(self, prepared: Prepared, settings: Any) -> int:
        return settings.min_count or defaults.min_count(prepared.part("train").total)

    def encode(
        self, prepared: Prepared, settings: Any, folder: Path, earlier: Vocabulary | None = None
    ) -> Corpus:
        """An automatic `min_count` rises with the corpus, but drops no word of `earlier`."""
        spared = None if settings.min_count else earlier
        return encode_sequences(prepared, self.min_count(prepared, settings), folder, spared)

    def encode_whole(
        self, whole: Prepared, min_count: int, folder: Path, earlier: Vocabulary
    ) -> Corpus:
        """For a refit: all of the source, encoded like the corpus that has this vocabulary."""
        return encode_sequences(whole, min_count, folder, earlier)

    def describe(self, prepared: Prepared, corpus: Corpus, settings: Any) -> dict[str, Any]:
        """What to show of the encoded corpus."""
        return {
            self.tokens: len(corpus.vocabulary),
            "min_count": self.min_count(prepared, settings),
            "coverage": int(corpus.vocabulary.counts.sum()) / corpus.record.tokens,
        }

    def check_reading(self, statistics: Mapping[str, float]) -> tuple[bool, str]:
        """Whether `prepare` kept enough of the source, and a sentence on that."""
        from w2v.io.tables import describe, rows_lacking_values  # its libraries are slow to import

        return not rows_lacking_values(statistics), describe(statistics)

    def variant(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """A variant's values, with an architecture if they name none."""
        return {"architecture": self.architecture, **values}

    def tuned(self, settings: Any, vocabulary: Vocabulary) -> dict[str, Any]:
        """The defaults of this kind, in place of a family's own."""
        return {}

    def questions(self, ids: Array, keep: Array, window: int, count: int) -> Questions:
        """Up to `count` of the questions that its models serve."""
        return draw_pairs(ids, keep, window, count)

    def baselines(self, corpus: Corpus) -> dict[str, Scorer]:
        """Simple answers to those questions, to judge models by."""
        return {"unigram": by_frequency(corpus)}


def by_frequency(corpus: Corpus) -> Scorer:
    """Ignores the context, and so gives one row for all."""
    log_counts = np.log(corpus.vocabulary.counts).astype(np.float32)
    return lambda contexts: log_counts[None].copy()


def kind_named(name: str) -> Kind:
    kind: Kind = resolve_name(KINDS[name])()
    return kind


def name_of(kind: Kind) -> str:
    return next(name for name in KINDS if type(kind_named(name)) is type(kind))


def kind_of(vocabulary: Vocabulary) -> Kind:
    return kind_named(vocabulary.lexicon.kind)


def corpus_setting_names() -> list[str]:
    return [name for kind in KINDS for name in kind_named(kind).Settings.model_fields]


def parse_corpus(values: Mapping[str, Any], where: str = "") -> tuple[Kind, CorpusSettings]:
    """The kind that these values choose, and its settings."""
    kinds = [kind_named(name) for name in KINDS]
    switches = {kind.setting for kind in kinds}
    given = {k: v for k, v in values.items() if k not in switches or str(v).lower() not in _OFF}
    kind = next((kind for kind in kinds if kind.setting in given), kinds[0])
    reason = f"on these {kind.setting}" if kind.setting else "on text"
    own = own_values(given, kind.Settings, (each.Settings for each in kinds), reason)
    settings = kind.Settings.parse(own, where)
    return kind.given(settings), settings
