"""A file's prose, in blocks of bounded size that never end within a word."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import regex

from w2v.data.cleaning import UNSPACED
from w2v.errors import UserError
from w2v.io.delimited import NO_DELIMITER, SAMPLE_LINES, find_layout
from w2v.io.reading import Reading
from w2v.io.sources import SourceFile
from w2v.io.tables import SAMPLE_ROWS, Table, file_format, open_table

BLOCK_CHARACTERS = 1 << 23
SAMPLE_CHARACTERS = 1 << 16
_CUTS = [regex.compile(f"(?r){cut}") for cut in (r"\n", r"\s", "[。！？，、]")]


def text_blocks(file: SourceFile, reading: Reading) -> Iterator[str]:
    for part in file.parts():
        prose = file_format(part, reading) == "text"
        for block in _prose(part, reading) if prose else _joined(_cells(part, reading)):
            if "\0" in block:
                raise part.not_text(reading.encoding)
            yield block


def first_text(file: SourceFile, reading: Reading) -> str:
    """A sample, for much less work than a block."""
    for part in file.parts()[:1]:
        if file_format(part, reading) != "text":
            return " ".join(islice(_cells(part, reading), SAMPLE_ROWS))
        with part.text(reading.encoding) as text:
            return text.read(SAMPLE_CHARACTERS)
    return ""


def _prose(file: SourceFile, reading: Reading) -> Iterator[str]:
    with file.text(reading.encoding) as text:
        block = text.read(BLOCK_CHARACTERS)
        if reading.format == "auto" and (reading.column or _looks_like_table(block)):
            raise UserError(
                f"{file.name} is named like prose, but "
                f"{'`column` is set' if reading.column else 'looks like a table'}. "
                "Set `format` to csv or jsonl to read a column, or to text to read all of it."
            )
        while more := text.read(BLOCK_CHARACTERS):
            cut = next(filter(None, (pattern.search(block) for pattern in _CUTS)), None)
            if cut is None:
                raise UserError(
                    f"{file.name} runs for over {BLOCK_CHARACTERS:,} characters without a space "
                    "or a line end. Check that it is text, and break it into lines."
                )
            yield block[: cut.end()]
            block = block[cut.end() :] + more
        yield block + "\n"


def _looks_like_table(block: str) -> bool:
    lines = block[:SAMPLE_CHARACTERS].splitlines(keepends=True)[:SAMPLE_LINES]
    if len(lines) >= 2 and all(re.match(r'\{\s*".*":|\s*$', line) for line in lines[:-1]):
        return block.lstrip().startswith("{")
    layout = find_layout(lines)
    if len(lines) < 5 or layout.delimiter == NO_DELIMITER:
        return False
    # Prose has a space after its commas; a header does not, and differs from the rows below it.
    header = lines[layout.first_row]
    below = lines[layout.first_row + 1 : -1]
    separators = header.count(layout.delimiter)
    return (
        f"{layout.delimiter} " not in header
        and header not in below
        and sum(line.count(layout.delimiter) >= separators for line in below) > 0.9 * len(below)
    )


def _cells(file: SourceFile, reading: Reading) -> Iterator[str]:
    table = open_table(file, reading, [reading.column] if reading.column else [])
    if table.columns:
        column = table.position(reading.column) if reading.column else _only_text_column(table)
        yield from (row[0] for row in table.rows([column]))


def _joined(lines: Iterable[str]) -> Iterator[str]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        size += len(line) + 1
        if size >= BLOCK_CHARACTERS:
            yield "\n".join(block) + "\n"
            block, size = [], 0
    yield "\n".join(block) + "\n"


def _only_text_column(table: Table) -> int:
    """Text has a few words a cell. Failing that, a lone column with words in it will do."""
    sample = list(islice(table.rows(range(len(table.columns))), SAMPLE_ROWS))
    words = []
    for cells in zip(*sample, strict=True):
        filled = [cell for cell in cells if cell.strip()]
        text = " ".join(filled)
        spaced = len(regex.findall(r"(?<!\S)\W*\p{L}\p{M}*\p{L}", text))
        words.append((spaced + sum(map(len, UNSPACED.findall(text))) / 2) / max(1, len(filled)))
    candidates = [at for at, count in enumerate(words) if count >= 3]
    candidates = candidates or [at for at, count in enumerate(words) if count >= 0.5]
    if len(candidates) == 1:
        return candidates[0]
    if len(table.columns) == 1 or not sample:
        return 0
    raise UserError(
        f"{table.file.name} is a table with {len(candidates) or 'no'} columns that look like text. "
        f"Set `column` to one of: {', '.join(table.columns)}. For events, set `sessions`."
    )
