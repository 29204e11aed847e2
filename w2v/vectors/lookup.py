"""The one rule by which what a user types finds a key, in queries, texts and benchmarks alike.

A key is found as it was typed, or else in any letter case. Only a vocabulary that our cleaning made
also has a query cleaned.
"""

import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import repeat
from numbers import Integral, Real
from string import punctuation
from typing import Any

from w2v.data.cleaning import LINE_END, UNSPACED, Cleaner, Cleaning, Tokenizer
from w2v.data.vocabulary import Vocabulary
from w2v.errors import WrongTypeError

Text = str | Iterable[Any]  # a string, or a list of words or ids

_FOLDING, _CASED = Cleaner(Cleaning()), Cleaner(Cleaning(fold_case=False))
_PUNCTUATION = punctuation + "“”„‘’«»…–—¿¡。，"


def _lower(word: str) -> str:
    return word.replace("İ", "i").lower()


def _turkish(word: str) -> str:
    return _lower(word.replace("I", "ı"))


_FOLDS = _lower, _turkish, _FOLDING.normalise  # the mildest first: `Maße` is not `Masse`


def is_missing(text: Any) -> bool:
    """As pandas and NumPy spell an empty cell."""
    return (
        text is None or type(text).__name__ == "NAType" or (isinstance(text, Real) and text != text)
    )


class Lookup:
    """For words that w2v has read from text."""

    def __init__(self, vocabulary: Vocabulary, tokenizer: Tokenizer | None = None) -> None:
        self.vocabulary, self.words = vocabulary, vocabulary.words
        self.lexicon = vocabulary.lexicon
        self.cleaner = Cleaner(self.lexicon.cleaning, tokenizer)
        self.has_case = not self.lexicon.cleaning.fold_case

    @cached_property
    def index(self) -> dict[str, int]:
        return self.vocabulary.index

    def cleans_in_bulk(self, texts: list[Any]) -> bool:
        """Whether `cleaner` alone gives the tokens of these texts."""
        return not self.lexicon.phrases and all(map(isinstance, texts, repeat(str)))

    @cached_property
    def _folded(self) -> dict[str, int]:
        """Of the keys that differ from their folded forms, the commonest for each form."""
        unusual = [(at, w) for at, w in enumerate(self.words) if not (w.isascii() and w.islower())]
        return {fold(word): at for fold in reversed(_FOLDS) for at, word in reversed(unusual)}

    def row(self, token: str) -> int | None:
        """The row of one of `tokens`."""
        if (at := self.index.get(token)) is not None or not self.has_case:
            return at
        index, folded = self.index, self._folded
        plain = token.isascii() and "I" not in token
        for form in (token.lower(),) if plain else (fold(token) for fold in _FOLDS):
            if (at := index.get(form)) is not None or (at := folded.get(form)) is not None:
                return at
        return None

    def as_word(self, word: Any) -> str:
        if not isinstance(word, str):
            cure = " For a row by its number, use `model.vectors`." * isinstance(word, Integral)
            raise WrongTypeError(f"{word!r:.40} is no word. Give a string.{cure}")
        return word

    def _forms(self, word: str) -> Iterator[str]:
        yield word
        yield self.cleaner.normalise(word)
        if not self.lexicon.cleaning.tokenizer and len(tokens := self._split(word)) == 1:
            yield tokens[0]

    def spelling(self, word: Any) -> str:
        """`word` as the vocabulary has it, or would have it."""
        for form in self._forms(self.as_word(word)):
            if (at := self.row(form)) is not None:
                return self.words[at]
        return form

    def tokens(self, text: Text) -> list[str]:
        """A string is cleaned as the corpus was. In a list, so is any entry that is no key."""
        if isinstance(text, str):
            return self._split(text)
        words = list(map(self.as_word, self._entries(text)))
        if self.lexicon.phrases:  # a phrase may span two of them
            return self._split(" ".join(words))
        return [token for word in words for token in self._entry_tokens(word)]

    def _entries(self, text: Any) -> Iterable[Any]:
        return text if isinstance(text, Iterable) and not isinstance(text, bytes) else [text]

    def _entry_tokens(self, word: str) -> list[str]:
        if word in self.index:
            return [word]
        spelling = self.spelling(word)
        return [spelling] if spelling in self.index else self._split(word)

    def _split(self, text: str) -> list[str]:
        if not self.lexicon.phrases:
            return self.cleaner.tokens(text)
        lines = map(self.cleaner.tokens, text.split("\n"))
        return [token for line in lines for token in self.lexicon.with_phrases(line)]


class IdLookup(Lookup):
    """For items and entities: an id is only ever itself, but may be given as a whole number."""

    def cleans_in_bulk(self, texts: list[Any]) -> bool:
        return False

    def row(self, token: str) -> int | None:
        return self.index.get(token)

    def as_word(self, word: Any) -> str:
        whole = isinstance(word, Integral) or (isinstance(word, float) and word.is_integer())
        return str(int(word)) if whole else super().as_word(word)

    def _forms(self, word: str) -> Iterator[str]:
        yield word
        if word.endswith(".0") and word[:-2].isdigit() and word[:-2] in self.index:
            yield word[:-2]
        yield word.strip()

    def _entry_tokens(self, word: str) -> list[str]:
        return [self.spelling(word)]

    @cached_property
    def _most_spaces(self) -> int:
        return max(word.count(" ") for word in self.words)

    def _split(self, text: str) -> list[str]:
        """Ids may have spaces, so the longest that fits is taken."""
        if text in self.index:
            return [text]
        parts, ids, at = text.split(), [], 0
        while at < len(parts):
            ends = range(min(len(parts), at + 1 + self._most_spaces), at + 1, -1)
            end = next((end for end in ends if " ".join(parts[at:end]) in self.index), at + 1)
            ids.append(" ".join(parts[at:end]))
            at = end
        return ids


class ForeignLookup(Lookup):
    """For another tool's keys, whose cleaning is unknown: `c++` and `<user>` stay whole."""

    def __init__(self, vocabulary: Vocabulary, tokenizer: Tokenizer | None = None) -> None:
        super().__init__(vocabulary)
        self.has_case = True
        own = Cleaning(tokenizer="own:tokenizer", fold_case=False)
        self.cleaner = Cleaner(own, tokenizer) if tokenizer else _KeyFinder(weakref.proxy(self))

    def cleans_in_bulk(self, texts: list[Any]) -> bool:
        strings = super().cleans_in_bulk(texts)
        return strings and not any(" " in text for text in filter(self.index.__contains__, texts))

    def _forms(self, word: str) -> Iterator[str]:
        yield word

    def _split(self, text: str) -> list[str]:
        return [text] if text in self.index else super()._split(text)


class _KeyFinder(Cleaner):
    """Splits at white space. It takes apart only what is no key, and as little as it can."""

    def __init__(self, keys: Lookup) -> None:
        super().__init__(Cleaning(tokenized=True, fold_case=False))
        self.keys = keys

    def split(self, text: str) -> list[str]:
        index, punctuated, tokens = self.keys.index, self._punctuated, []
        for line in text.split("\n"):
            for form in line.split():
                core = form.strip(_PUNCTUATION)
                if core.isalnum() and core.isascii() and core.lower() not in punctuated:
                    tokens.append(core)
                else:
                    tokens += [form] if form in index else self._pieces(form, core)
            tokens.append(LINE_END)
        return tokens[:-1]

    @cached_property
    def _punctuated(self) -> set[str]:
        """What is within the keys that start or end with punctuation."""
        keys = self.keys.words
        return {core.lower() for key in keys if (core := key.strip(_PUNCTUATION)) != key}

    def _pieces(self, form: str, core: str) -> list[str]:
        if core.lower() in self._punctuated:
            start = form.find(core)
            for shorter in [
                form,
                *(_less_punctuated(form, start, start + len(core)) if core else ()),
            ]:
                if self.keys.row(shorter) is not None:
                    return [shorter]
        plain = core.isalnum() and (core.isascii() or not UNSPACED.search(core))
        return [core] if plain or self.keys.row(core) is not None else _CASED.tokens(core)


def _less_punctuated(form: str, start: int, end: int) -> Iterator[str]:
    """The form with up to three marks on each side of its core, and then with fewer."""
    for first in range(max(0, start - 3), start + 1):
        yield from (form[first:last] for last in range(min(len(form), end + 3), end - 1, -1))
