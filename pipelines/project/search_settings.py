"""What a project says about searching."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from w2v.settings import Settings

SEARCHED = "searched"  # the variant that has the winner's settings


class Range(Settings):
    """From `low` to `high`, or between two multiples of the default."""

    low: float | None = None
    high: float | None = None
    times: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _has_two_ends(self) -> Self:
        ends = [end for end in (self.low, self.high, *(self.times or ())) if end is not None]
        if len(ends) != 2 or ends[0] >= ends[1] or (self.times and ends[0] <= 0):
            raise ValueError(
                "Write a range as {low: 2, high: 8}, or as {times: [0.5, 2]} of the default."
            )
        return self


Choices = list[Any] | Range


def choices(value: Any) -> Choices:
    if isinstance(value, dict):
        return Range.parse(value)
    if value == []:
        raise ValueError("A list in a search's `space` is empty. Fill it, or remove it.")
    return list(dict.fromkeys(value)) if isinstance(value, list) else [value]


class Search(Settings):
    minutes: float = Field(default=10, gt=0, description="The budget.")
    trials: int | None = Field(default=None, ge=1, description="It stops sooner after so many.")
    space: dict[str, Any] = Field(default={}, description="For a setting, a list or a range.")
    every_days: float = Field(
        default=7, ge=0, description="Until a search is this old, new data retrains its winner."
    )
    storage: str | None = Field(default=None, description="A database that several hosts share.")

    @model_validator(mode="before")
    @classmethod
    def _yes_or_settings(cls, value: Any) -> Any:
        return {} if str(value).lower() == "true" else value

    @field_validator("space")
    @classmethod
    def _lists_or_ranges(cls, space: dict[str, Any]) -> dict[str, Any]:
        for name, value in space.items():
            try:
                choices(value)
            except (ValueError, TypeError) as error:
                raise ValueError(f"`{name}` in the search's `space`: {error}") from None
        return space
