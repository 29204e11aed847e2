"""Ids that have passed through floats.

Spreadsheets and JSON make floats of whole numbers, and so does pandas as soon as one cell of a
column is empty. It then writes 195 as `195.0`.
"""

from typing import Any

WHOLE_NUMBER = r"\d+(\.0)?"  # if every id of a column is spelt so, its `.0` is dropped


def id_text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
