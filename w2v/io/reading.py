"""The settings of reading a file."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from w2v.settings import Settings


class Reading(Settings):
    """A file's encoding and format."""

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
