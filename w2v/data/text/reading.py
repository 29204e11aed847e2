"""A file's prose, in blocks of bounded size that never end within a word."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import regex

from w2v.data.cleaning import UNSPACED
from w2v.errors import UserError
from w2v.io.layout import NO_SEPARATOR, SAMPLE_ROWS, find_separator, usual_width
from w2v.io.reading import Reading
from w2v.io.source_file import SourceFile
from w2v.io.tables import Table, Tables, file_format, is_number

BLOCK_CHARACTERS = 1 << 22
LONGEST_RUN = 1 << 23  # characters with no place to cut
SAMPLE_CHARACTERS = 1 << 16
_CUTS = [regex.compile(f"(?r){cut}") for cut in (r"\n", r"\s", "[。！？，、]")]


def text_blocks(file: SourceFile, reading: Reading, tally: Counter[str]) -> Iterator[str]:
    if file_format(file, reading) == "text":
        yield from _prose(file, reading)
        return
    wanted = [reading.column] if reading.column else []
    for table in Tables(reading, wanted, _header, tally=tally).of([file]):
        if table.names or table.sample:
            column = table.position(reading.column) if reading.column else _only_text_column(table)
            for batch in table.batches({"text": column}, {"text": [""]}):
                yield "\n".join(batch["text"].to_pylist()).replace("\0", " ") + "\n"


def _prose(file: SourceFile, reading: Reading) -> Iterator[str]:
    blocks = file.blocks(reading.encoding, BLOCK_CHARACTERS)
    block = next(blocks)
    if reading.format == "auto" and (reading.column or _looks_like_table(block)):
        raise UserError(
            f"{file.name} is named like prose, but "
            f"{'`column` is set' if reading.column else 'looks like a table'}. "
            "Set `format` to csv or jsonl to read a column, or to text to read all of it."
        )
    for more in filter(None, blocks):
        cut = next(filter(None, (pattern.search(block) for pattern in _CUTS)), None)
        if cut is None and len(block) >= LONGEST_RUN:
            raise UserError(
                f"{file.name} runs for over {LONGEST_RUN:,} characters without a space "
                "or a line end. Check that it is text, and break it into lines."
            )
        end = cut.end() if cut else 0
        yield block[:end]
        block = block[end:] + more
    yield block + "\n"


def _looks_like_table(block: str) -> bool:
    lines = list(islice(filter(str.strip, block[:SAMPLE_CHARACTERS].split("\n")), SAMPLE_ROWS))[:-1]
    if lines and all(re.match(r'\{\s*".*":', line) for line in lines):
        return True
    if len(lines) < 4 or (separator := find_separator("\n".join(lines))) == NO_SEPARATOR:
        return False
    # Prose has a space after its commas; a header does not, and differs from the rows below it.
    header, *below = (line for line in lines if separator in line)
    alike = sum(line.count(separator) >= header.count(separator) for line in below)
    return f"{separator} " not in header and header not in below and alike > 0.8 * len(lines)


def _header(rows: list[list[str]]) -> int | None:
    """The first full row, if it reads like names. If in doubt it is kept as text."""
    filled = [max((at + 1 for at, cell in enumerate(row) if cell), default=0) for row in rows]
    at = next(at for at, width in enumerate(filled) if width >= min(max(filled), usual_width(rows)))
    first = list(filter(None, rows[at]))
    if first == list(map(str, range(len(first)))):  # as pandas numbers them
        return at
    name = r"\S+( \S+){0,3}(?<![.!])" if filled[at] > 1 else r"\w+"
    if any(is_number(cell) or not re.fullmatch(name, cell) for cell in first):
        return None
    others = (row for row in rows[at + 1 :] if row != rows[at])
    repeats = any(a and a == b for row in others for a, b in zip(rows[at], row, strict=False))
    return None if repeats else at


def _only_text_column(table: Table) -> int:
    """Text has a few words a cell. Failing that, a lone column with words in it will do."""
    words = []
    for at in range(table.width):
        filled = [row[at] for row in table.sample if row[at : at + 1] not in ([], [""])]
        text = " ".join(cell[:1000] for cell in filled)
        spaced = len(regex.findall(r"(?<!\S)[^\w\s]*\p{L}\p{M}*\p{L}", text))
        words.append((spaced + sum(map(len, UNSPACED.findall(text))) / 2) / max(1, len(filled)))
    candidates = [at for at, count in enumerate(words) if count >= 3]
    candidates = candidates or [at for at, count in enumerate(words) if count > 1]
    if len(candidates) == 1:
        return candidates[0]
    if not table.sample or (table.width == 1 and not all(is_number(r[0]) for r in table.sample)):
        return 0
    cure = (
        f"Set `column` to one of: {', '.join(table.names)[:500]}"
        if table.names
        else "Give it a header, and set `column`"
    )
    raise UserError(
        f"{table.name} is a table with {len(candidates) or 'no'} columns that look like text. "
        f"{cure}. For events, set `sessions`."
    )
