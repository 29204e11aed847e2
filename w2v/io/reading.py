"""The settings of reading a file."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from w2v.settings import Settings


class Reading(Settings):
    """A file's encoding and format, and what decides where a table could be read in two ways."""

    encoding: str = Field(default="utf-8", description="The files' text encoding.")
    format: Literal["auto", "text", "csv", "jsonl", "parquet"] = Field(
        default="auto", description="By default a file's name tells its format."
    )
    column: str | None = Field(default=None, description="The text column of a table.")
    separator: Literal["\t", ";", "|", ",", " "] | None = Field(
        default=None, description="Between the cells of a table."
    )
    quoted: bool | None = Field(default=None, description="Whether quotation marks enclose cells.")
    header: bool | None = Field(default=None, description="Whether a table starts with names.")
    most_left_out: float = Field(
        default=0.3, ge=0, le=1, description="The share of a table's rows that may lack a value."
    )

    @field_validator("separator", mode="before")
    @classmethod
    def _by_name(cls, value: str | None) -> str | None:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(str(value), value)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"`encoding` cannot be {name!r}. Try utf-8 or cp1252.") from None
