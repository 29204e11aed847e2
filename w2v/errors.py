"""The errors that users are meant to see."""

from collections.abc import Callable
from functools import partial
from typing import Any


class UserError(ValueError):
    """A mistake that the user can mend. Its message names the cause and the cure."""


class TemporaryError(UserError):
    """Its cause lies outside the data and the settings, so the same call may work later."""


class WrongTypeError(UserError, TypeError):
    """An argument is not the sort of thing that the query takes."""


class UnknownWordError(UserError, KeyError):
    """A query names a word that the model has no vector for."""

    def __init__(self, word: str, cure: Callable[[], str] = str) -> None:
        super().__init__(word)
        self.word, self._cure = word, cure  # finding similar spellings is slow, so it waits

    def __str__(self) -> str:
        return f"{self.word!r} is not in the vocabulary. {self._cure()}".strip()

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can leave a worker process, without the model that its cure refers to."""
        return type(self), (self.word, partial(str, self._cure()))
