"""The settings of a corpus of events."""

from typing import Self

from pydantic import Field, model_validator

from w2v.data.kind import SequenceSettings
from w2v.io.reading import Reading
from w2v.settings import Settings


class EventColumns(Settings):
    """The columns of an event table."""

    session: str
    item: str
    time: str | list[str] | None = Field(
        default=None, description="A column, or several. Without it, sessions are baskets."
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


class SessionSettings(Reading, SequenceSettings):
    sessions: EventColumns = Field(description="Read an event table, not text.")

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        self.refuse(["column", "header"], "on sessions")
        return self
