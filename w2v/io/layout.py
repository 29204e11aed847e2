"""What a delimited table's first lines say: its separator, its header and where its rows start."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from w2v.io.reading import Reading
from w2v.io.source_file import LONGEST_LINE

SEPARATORS = "\t;|,"  # the rarer in ordinary cells, the earlier
NO_SEPARATOR = "\x1f"
SAMPLE_ROWS, MOST_TITLE_ROWS = 200, 20

FindHeader = Callable[[list[list[str]]], int | None]  # among a table's first rows


class Layout(NamedTuple):
    separator: str
    titles: list[list[str]]
    names: list[str]  # empty if it has no header
    sample: list[list[str]]
    lines_above: int  # its first row


def plain_name(name: str) -> str:
    """Column names match whatever their case and spacing."""
    return "".join(name.removeprefix("#").replace("_", " ").split()).casefold()


def first_row(is_header: Callable[[list[str]], object]) -> FindHeader:
    """Finds the first row whose plain names pass a test."""

    def find(rows: list[list[str]]) -> int | None:
        return next((at for at, row in enumerate(rows) if is_header([*map(plain_name, row)])), None)

    return find


def find_separator(top: str, spaced: bool = False) -> str:
    """The one that most lines have equally often. If `spaced`, spaces alone may serve."""
    top = re.sub(r"(?m)^(# .*|:.*|\s*)\n", "", top + "\n")
    unquoted = re.sub(r'(?s)(?<![^\n\t;|, ])"(?:[^"\\]++|""|\\"(?![\n\t;|,])|\\)*+"?', "q", top)

    def agreement(separator: str, text: str) -> float:
        counts = Counter(line.count(separator) for line in text.split("\n")[:SAMPLE_ROWS] if line)
        return max((n for count, n in counts.items() if count), default=0) / (counts.total() or 1)

    shares = {each: agreement(each, unquoted) for each in SEPARATORS}
    if agreement("\t", top) > 0.9:  # such files seldom quote
        return "\t"
    if any(shares[each] >= 0.5 for each in "\t;|"):  # commas may then be within numbers
        shares[","] = agreement(",", re.sub(r"(?<=\d),(?=\d)", "", unquoted))
    elif spaced:
        shares[","] = agreement(",", re.sub(r"(?m)(?<!,) [-\d,.]+$", "", unquoted))
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.5 else " " if spaced else NO_SEPARATOR


def _first_rows(top: str, separator: str) -> list[tuple[int, list[str]]]:
    """Each with its last line. Roughly, since only the whole file settles its quoting."""
    lines = top.removesuffix("\n").split("\n")
    csv.field_size_limit(4 * LONGEST_LINE)
    bare = separator == "\t" and len({line.count("\t") for line in lines[MOST_TITLE_ROWS:]}) == 1
    reader = csv.reader(
        lines, delimiter=separator, quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
    )
    return [
        (reader.line_num, [c.strip(' "\t\xa0') for c in row]) for row in islice(reader, SAMPLE_ROWS)
    ]


def find_layout(top: str, separator: str, reading: Reading, find_header: FindHeader) -> Layout:
    """Without a header, only rows of one cell are taken for titles: any other may be data."""
    ends, rows = map(list, zip(*_first_rows(top, separator), strict=True))
    width = usual_width(rows)

    def is_title(row: list[str]) -> bool:
        return is_comment(row, width) or not (any(row[width > 1 :]) or "".join(row)[:1] == ":")

    start = next((at for at, row in enumerate(rows[:MOST_TITLE_ROWS]) if not is_title(row)), 0)
    header = None if reading.header is False else find_header(rows[:MOST_TITLE_ROWS])
    header = start if header is None and reading.header else header
    titles, names = (rows[:start], []) if header is None else (rows[:header], rows[header])
    start = start if header is None else header + 1
    sample = [row for row in rows[start:] if any(row) and not is_comment(row, width)]
    return Layout(separator, list(filter(any, titles)), names, sample, [0, *ends][start])


def usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def is_comment(row: list[str], width: int) -> bool:
    """A row that is as full as the others is data, even if it starts like a comment."""
    return bool(row) and f"{row[0]} ".startswith("# ") and len(list(filter(None, row))) != width
