"""The settings of a corpus of events."""

from datetime import date
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from w2v.data.kind import SequenceSettings
from w2v.io.reading import Reading
from w2v.settings import Settings

SPLITS = ("latest", "last_item")


class EventColumns(Settings):
    """The columns of an event table, and what to make of them."""

    session: str
    item: str
    time: str | list[str] | None = Field(
        default=None, description="A column, or several. Without it, sessions are baskets."
    )
    time_format: str | None = Field(
        default=None, description="A strptime format, such as %d/%m/%Y."
    )
    label: str | None = Field(default=None, description="Names the items in results.")
    event: str | None = Field(default=None, description="The column of event types.")
    weights: dict[str, NonNegativeFloat] | None = Field(
        default=None, description="How much each event type counts; 0 leaves it out."
    )
    split: str = Field(default="latest", description="latest, last_item or a cut-off time.")
    repeats: bool | None = Field(
        default=None, description="Whether to recommend what a session has already."
    )

    @field_validator("split", mode="before")
    @classmethod
    def _as_written(cls, value: Any) -> Any:
        return value.isoformat() if isinstance(value, date) else value

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        if not self.time:
            self.refuse(["time_format", "split", "repeats"], "without `time`")
        if bool(self.event) != bool(self.weights):
            raise ValueError("`event` names a column, and `weights` its values. Give both.")
        if self.split not in SPLITS and not any(map(str.isdigit, self.split)):
            raise ValueError(f"`split` is {', '.join(SPLITS)} or a time, such as 2024-03-01.")
        return self


class SessionSettings(Reading, SequenceSettings):
    sessions: EventColumns = Field(description="Read an event table, not text.")
    catalogue: str | None = Field(default=None, description="A table of the items' titles.")

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        self.refuse(["column", "header"], "on sessions")
        if self.holdout and self.sessions.split != "latest":
            self.refuse(["holdout"], f"with `split: {self.sessions.split}`")
        return self

    @property
    def chooses_held_out(self) -> bool:
        return super().chooses_held_out or self.sessions.split != "latest"
