"""The settings of a corpus of text."""

from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from w2v.data.cleaning import Cleaning
from w2v.data.kind import SequenceSettings
from w2v.io.reading import Reading


class TextSettings(Reading, Cleaning, SequenceSettings):
    drop_repeats: bool = Field(default=False, description="Keep only the first copy of each line.")
    phrases: bool = Field(default=False, description="Join collocations, as in `new_york`.")
    phrase_threshold: float = Field(
        default=0.5, gt=0, lt=1, description="A phrase's least normalised PMI."
    )

    searchable: ClassVar[tuple[str, ...]] = (
        "min_count",
        "drop_repeats",
        "phrases",
        "phrase_threshold",
    )

    @model_validator(mode="after")
    def _all_take_effect(self) -> Self:
        if not self.phrases:
            self.refuse(["phrase_threshold"], "without `phrases`")
        return self

    @property
    def preparation(self) -> dict[str, Any]:
        return self.model_dump() if self.phrases else super().preparation

    @property
    def splitting(self) -> dict[str, Any]:
        return self.model_dump(include=set(Reading.model_fields))

    @property
    def cleaning(self) -> Cleaning:
        if self.tokenized:
            return Cleaning(tokenized=True, fold_case=False, stop_words=self.stop_words)
        return Cleaning(**{name: getattr(self, name) for name in Cleaning.model_fields})
