"""Every setting, with its limits and its meaning. `None` means "chosen from the data"."""

import codecs
import difflib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from w2v.addresses import redact
from w2v.errors import UserError
from w2v.objectives import OBJECTIVES, Loss


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate a user's values; `where` starts the message if they are wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
        name = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            message = unknown_name("setting", name, cls.model_fields)
        elif problem["type"] == "missing":
            message = f"The setting `{name}` is missing. Add it."
        elif problem["type"] == "value_error":
            message = str(problem["ctx"]["error"])
        else:
            message = f"`{name}` cannot be {problem['input']!r}. {problem['msg']}."
        raise UserError(f"{where}: {message}" if where else message)

    def __eq__(self, other: object) -> bool:
        """Spelling out a default changes nothing."""
        return type(other) is type(self) and vars(other) == vars(self)

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """A setting that would have no effect is a mistake, and is never dropped in silence."""
        for name in names:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"`{name}` has no effect {reason}. Remove it.")


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1)
    cure = f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(known)}."
    return f"There is no {kind} `{name}`. {cure}"


def _known_device(name: str) -> str:
    if not regex.fullmatch(r"auto|cpu|mps|cuda(:[0-9]+)?", name):
        raise ValueError(f"`device` cannot be {name!r}. Choose from: auto, cpu, cuda, cuda:N, mps.")
    return name


Device = Annotated[str, AfterValidator(_known_device)]


class Reading(Settings):
    """How a file becomes text."""

    encoding: str = Field(default="utf-8", description="The files' text encoding.")
    format: Literal["auto", "text", "csv", "jsonl", "parquet"] = Field(
        default="auto", description="By default a file's name tells its format."
    )
    column: str | None = Field(default=None, description="The text column of a table.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"`encoding` cannot be {name!r}. Try utf-8 or cp1252.") from None


class Cleaning(Settings):
    """How text becomes tokens. A model keeps these rules, to clean its queries alike."""

    tokenized: bool = Field(
        default=False, description="Split at white space and change nothing else."
    )
    fold_case: bool = Field(default=True, description="Treat upper and lower case as one.")
    language: str | None = Field(default=None, description="`tr` or `az` fold I to dotless i.")
    stop_words: list[str] | str | None = Field(
        default=None, description="Words to drop: a list, a file of words, or `english`."
    )
    token_pattern: str | None = Field(
        default=None, description="A regular expression for one token."
    )
    tokenizer: str | None = Field(
        default=None,
        pattern=r"^[\w.]+:\S+$",
        description="`module:function`, from a line to its tokens.",
    )

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.tokenized:
            self.refuse(["token_pattern", "tokenizer", "language"], "with `tokenized`")
            if self.fold_case and "fold_case" in self.model_fields_set:
                raise ValueError("`tokenized` text keeps its case. Remove `fold_case`.")
        if self.tokenizer:
            self.refuse(["token_pattern"], "with a `tokenizer`")
        try:
            regex.compile(self.token_pattern or "")
        except regex.error as error:
            raise ValueError(f"`token_pattern` is not a regular expression: {error}.") from None
        return self


class Sessions(Settings):
    """The columns of an event table."""

    session: str
    item: str
    time: str | None = Field(
        default=None, description="Without it, sessions are unordered baskets."
    )
    time_format: str | None = Field(
        default=None, description="A strptime format, such as %d/%m/%Y."
    )
    label: str | None = Field(default=None, description="Names the items in results.")

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        if not self.time:
            self.refuse(["time_format"], "without `time`")
        return self


class CorpusSettings(Reading, Cleaning):
    """Everything between a source and its encoded ids."""

    sessions: Sessions | None = Field(default=None, description="Read an event table, not text.")
    drop_repeats: bool = Field(default=False, description="Keep only the first copy of each line.")
    phrases: bool = Field(default=False, description="Join collocations, as in `new_york`.")
    phrase_threshold: float = Field(
        default=0.5, gt=0, lt=1, description="A phrase's least normalised PMI."
    )
    min_count: int | None = Field(default=None, ge=1, description="Rarer words are left out.")
    holdout: float | None = Field(
        default=None, ge=0, le=0.5, description="The share kept for scoring."
    )

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        if self.sessions:
            text_only = [*Cleaning.model_fields, "column", "phrases", "drop_repeats"]
            self.refuse(text_only, "on sessions, whose item ids are never changed")
        if not self.phrases:
            self.refuse(["phrase_threshold"], "without `phrases`")
        return self

    @property
    def cleaning(self) -> Cleaning:
        if self.tokenized or self.sessions:
            return Cleaning(tokenized=True, fold_case=False, stop_words=self.stop_words)
        return Cleaning(**{name: getattr(self, name) for name in Cleaning.model_fields})


class Training(Settings):
    """One variant of word2vec."""

    architecture: Literal["skipgram", "cbow", "nnlm"] = Field(
        default="skipgram", description="skipgram, cbow or nnlm."
    )
    objective: str = Field(default="negative_sampling", description=f"{', '.join(OBJECTIVES)}.")
    dim: int = Field(default=100, ge=1, le=65_536, description="The length of a vector.")
    window: int | None = Field(
        default=None, ge=1, le=1000, description="Context words on each side."
    )
    negatives: int | None = Field(
        default=None, ge=1, le=10_000, description="Noise words per target."
    )
    noise: str | None = Field(
        default=None, description="`unigram`, `log_uniform` or a file of weights."
    )
    noise_exponent: float | None = Field(
        default=None, description="Unigram noise is counts to this power."
    )
    subsample: float | None = Field(
        default=None, ge=0, lt=1, description="Thins out words more frequent than this; 0 is off."
    )
    epochs: int | None = Field(
        default=None, ge=1, le=100_000, description="Passes over the corpus."
    )
    learning_rate: float | None = Field(default=None, gt=0, description="Falls linearly to zero.")
    margin: float | None = Field(default=None, gt=0, description="The margin of `hinge`.")
    hidden: int | None = Field(default=None, ge=1, le=65_536, description="Hidden units of `nnlm`.")
    subwords: bool = Field(default=False, description="Add hashed character n-grams.")
    mask_session: bool = Field(
        default=False, description="No item is a negative in its own session."
    )
    vectors: Literal["input", "sum"] | None = Field(
        default=None, description="Publish the `input` matrix, or the centred `sum` of both."
    )
    warm_start: str | None = Field(
        default=None, description="`champion`, a model or a vectors file."
    )
    seed: int = Field(
        default=1, ge=0, description="With one thread, the same seed gives the same model."
    )
    threads: int | None = Field(default=None, ge=1, le=1024, description="Threads of each worker.")
    workers: int = Field(default=1, ge=1, le=1024, description="Replicas, each in its own process.")
    device: Device = Field(default="auto", description="auto, cpu, cuda[:N] or mps.")
    engine: Literal["auto", "numba", "torch", "triton"] = Field(
        default="auto", description="auto, numba, torch or triton."
    )
    batch_size: int | None = Field(
        default=None, ge=1, le=1 << 20, description="Windows in flight in `torch` and `triton`."
    )
    max_hours: float | None = Field(
        default=None, gt=0, description="A longer full `softmax` is refused."
    )

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        if self.objective not in OBJECTIVES:
            raise ValueError(unknown_name("objective", self.objective, OBJECTIVES))
        objective, chosen = OBJECTIVES[self.objective], f"with `objective: {self.objective}`"
        if not objective.sampled:
            self.refuse(["negatives", "noise", "noise_exponent"], chosen)
        if self.noise not in (None, "unigram"):
            self.refuse(["noise_exponent"], f"with `noise: {self.noise}`")
        if objective.loss != Loss.HINGE:
            self.refuse(["margin"], chosen)
        if objective.loss not in (Loss.BPR, Loss.HINGE):
            self.refuse(["mask_session"], chosen)
        if objective.outputs != "all":
            self.refuse(["max_hours"], chosen)
        if self.architecture != "nnlm":
            self.refuse(["hidden"], "outside `architecture: nnlm`")
        else:
            self.refuse(["subwords", "mask_session"], "with `architecture: nnlm`")
            if self.subsample:
                raise ValueError("`nnlm` predicts every next word. Remove `subsample`.")
            if objective.score == "rank":
                raise ValueError(f"`nnlm` needs probabilities, and gets none {chosen}.")
        if self.workers > 1 and self.device not in ("auto", "cpu", "cuda"):
            raise ValueError(
                "Several `workers` share out the CPU or all cards. Use `device: auto`."
            )
        if self.vectors == "sum" and not self.outputs_are_word_vectors:
            raise ValueError("This variant's outputs are not word vectors. Remove `vectors: sum`.")
        return self

    @property
    def public(self) -> Self:
        """Without the credentials of any address, and so fit to store and show."""
        return self.changed(
            **{n: redact(v) for n in ("noise", "warm_start") if (v := getattr(self, n))}
        )

    @property
    def outputs_are_word_vectors(self) -> bool:
        return self.architecture != "nnlm" and OBJECTIVES[self.objective].outputs != "tree"


def split_settings(values: Mapping[str, Any], *kinds: type[Settings]) -> list[dict[str, Any]]:
    """Deal one flat mapping out among several kinds of settings."""
    known = [name for kind in kinds for name in kind.model_fields]
    for name in values:
        if name not in known:
            raise UserError(unknown_name("setting", name, known))
    return [{k: v for k, v in values.items() if k in kind.model_fields} for kind in kinds]
