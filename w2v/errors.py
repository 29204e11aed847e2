"""The errors that users are meant to see."""

from collections.abc import Callable


class UserError(ValueError):
    """A mistake that the user can mend. Its message names the cause and the cure."""


class TemporaryError(UserError):
    """Its cause lies outside the data and the settings, so the same call may work later."""


class UnknownWordError(UserError, KeyError):
    """A query names a word that the model has no vector for."""

    def __init__(self, word: str, cure: Callable[[], str] = str) -> None:
        super().__init__(word)
        self.word, self._cure = word, cure  # finding similar spellings is slow, so it waits

    def __str__(self) -> str:
        return f"{self.word!r} is not in the vocabulary. {self._cure()}".strip()
