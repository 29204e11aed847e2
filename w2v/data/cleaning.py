"""Text to tokens. The corpus and every later query go through the same rules."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, Self

import regex
from pydantic import Field, model_validator

from w2v.errors import UserError
from w2v.settings import Settings, import_function

LINE_END = ""  # no token is empty
Tokenizer = Callable[[str], Iterable[str]]

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+")
# Marks belong to their letter. Apostrophes, underscores and zero-width joiners count within a word,
# and points and commas within a number.
_JOINER = r"['\u200c\u200d]|_+|(?<=\d)[.,](?=\d)"
_WORD = "([{letter}][{letter}{mark}]*+(?:(?:" + _JOINER + ")[{letter}{mark}]+)*)|\n"
_WORD_OR_LINE_END = regex.compile(_WORD.format(letter=r"\p{L}\p{N}", mark=r"\p{M}"))
_ASCII_WORD_OR_LINE_END = re.compile(_WORD.format(letter="a-zA-Z0-9", mark=""))  # twice as fast
_TOKEN_OR_LINE_END = regex.compile(r"(\S+)|\n")
# Soft hyphens and invisible marks go. NFKC would glue "TM" to a word and split an acute accent.
BEFORE_NFKC = {**dict.fromkeys("\xad\u200e\u200f\u2060\ufeff\ufe0f™℠", ""), "´": "'"}
# NFKC takes apart a Thai and a Lao vowel that dictionaries spell as one character.
AFTER_NFKC = {"’": "'", "ʼ": "'", "\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}
_DOTLESS_I_LANGUAGES = ("tr", "az")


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


def _replaced(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        if old in text:
            text = text.replace(old, new)
    return text


def import_tokenizer(rules: Cleaning) -> Tokenizer | None:
    """Only for rules from the user. A model from a stranger must not choose code to run."""
    return import_function(rules.tokenizer, "tokenizer") if rules.tokenizer else None


class Cleaner:
    def __init__(self, rules: Cleaning, tokenizer: Tokenizer | None = None) -> None:
        self.rules, self.tokenizer = rules, tokenizer
        self._pattern = regex.compile(rules.token_pattern) if rules.token_pattern else None
        self._stop_words = {self.normalise(word) for word in rules.stop_words or ()} - {LINE_END}

    @property
    def splits_at_spaces(self) -> bool:
        """If so, each distinct run of non-spaces need be cleaned only once."""
        return not (self.rules.token_pattern or self.rules.tokenizer)

    def for_language_of(self, sample: str) -> "Cleaner":
        """Only the languages with a dotless i need telling apart; it is 5% of their letters."""
        rules, dotless = self.rules, sample.count("ı") + sample.count("İ")
        if (
            rules.language
            or rules.tokenized
            or not rules.fold_case
            or dotless <= 0.005 * len(sample)
        ):
            return self
        return Cleaner(rules.changed(language="tr"), self.tokenizer)

    def tokens(self, text: str) -> list[str]:
        return list(filter(None, self.split(text)))

    def split(self, text: str) -> list[str]:
        """The tokens, with `LINE_END` for each line feed."""
        if self.rules.tokenized:
            tokens = _TOKEN_OR_LINE_END.findall(text)
        elif self.splits_at_spaces:
            text = self.normalise(text)
            if text.isascii():
                tokens = _ASCII_WORD_OR_LINE_END.findall(text)
            else:
                tokens = _WORD_OR_LINE_END.findall(UNSPACED.sub(_with_spaces, text))
        else:
            tokens = []
            for line in text.split("\n"):
                tokens += filter(None, map(self.normalise, self._users_tokens(line)))
                tokens.append(LINE_END)
            tokens.pop()
        return self.without_stop_words(tokens)

    def without_stop_words(self, tokens: list[str]) -> list[str]:
        return [t for t in tokens if t not in self._stop_words] if self._stop_words else tokens

    def normalise(self, text: str) -> str:
        if self.rules.tokenized:
            return text
        if not text.isascii():
            text = unicodedata.normalize("NFKC", _replaced(text, BEFORE_NFKC))
            text = _replaced(text, AFTER_NFKC)
        if not self.rules.fold_case:
            return text
        if (self.rules.language or "")[:2].lower() in _DOTLESS_I_LANGUAGES:
            text = text.replace("I", "ı")
        return text.replace("İ", "i").casefold()

    def _users_tokens(self, line: str) -> list[str]:
        if self._pattern:
            return [
                match[0] for match in self._pattern.finditer(unicodedata.normalize("NFC", line))
            ]
        if self.tokenizer is None:
            raise UserError(
                f"This model splits text with {self.rules.tokenizer}. "
                "Pass that function to `w2v.load` as `tokenizer`."
            )
        found = self.tokenizer(line) if line else []
        tokens = list(found)
        if isinstance(found, str) or not all(isinstance(token, str) for token in tokens):
            raise UserError(f"The `tokenizer` returned {found!r:.60}. Return a list of strings.")
        return [token.strip() for token in tokens]


def _with_spaces(run: Any) -> str:
    from icu4py.breakers import WordBreaker  # large, and most text never needs it

    return f" {' '.join(WordBreaker(run[0], 'und'))} "
