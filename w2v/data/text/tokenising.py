"""Turns one file, or token lists from Python, into a token stream."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v.arrays import Array
from w2v.data.cleaning import LINE_END, Cleaner
from w2v.data.ids import BLOCK, BREAK, ragged_positions
from w2v.data.text.reading import SAMPLE_CHARACTERS, text_blocks
from w2v.data.tokens import Tokens, TokenWriter
from w2v.errors import UserError
from w2v.io.reading import Reading
from w2v.io.source_file import SourceFile

_LINE_FEED = "\0"  # stands in for one while text is split at white space; text never has it


def tokenise_file(file: SourceFile, reading: Reading, cleaner: Cleaner, folder: Path) -> Tokens:
    """Its notes count its characters, and what became of its rows."""
    notes = Counter[str]()
    with TokenWriter(folder) as writer:
        for part in file.parts():
            own = None
            for block in filter(None, text_blocks(part, reading, notes)):
                own = own or cleaner.for_language_of(block[:SAMPLE_CHARACTERS])
                characters = len(block) - block.count(" ") - block.count("\n")
                notes.update(
                    characters=characters, turkish_characters=characters * (own is not cleaner)
                )
                if own.splits_at_spaces:
                    writer.write(_ids_by_distinct_forms(block, own, writer))
                else:
                    writer.write(token_ids(own.split(block), writer))
        writer.notes = notes | Counter(kept_characters=writer.characters)
    return writer.tokens


def tokenise_lists(lines: Iterable[Iterable[str]], cleaner: Cleaner, folder: Path) -> Tokens:
    with TokenWriter(folder) as writer:
        pending: list[str] = []
        for line in lines:
            if isinstance(line, str | bytes) or not isinstance(line, Iterable):
                raise UserError(f"A line is {line!r:.40}. Give each line as a list of tokens.")
            for token in line:
                if not isinstance(token, str):
                    raise UserError(f"The token {token!r:.40} is no string. Convert it with str().")
                if token:
                    pending.append(token)
                if len(pending) >= BLOCK:
                    writer.write(token_ids(cleaner.without_stop_words(pending), writer))
                    pending = []
            pending.append(LINE_END)
        writer.write(token_ids(cleaner.without_stop_words(pending), writer))
    return writer.tokens


def token_ids(tokens: list[str], writer: TokenWriter) -> Array:
    coded = pa.array([LINE_END, *tokens], pa.large_string()).dictionary_encode()
    ids = np.append(np.int32(BREAK), writer.register(coded.dictionary[1:].to_pylist()))
    return ids[coded.indices.to_numpy()[1:]].astype(np.int32, copy=False)


def _ids_by_distinct_forms(block: str, cleaner: Cleaner, writer: TokenWriter) -> Array:
    """Arrow splits at spaces and finds the distinct forms. Only those pass through Python."""
    marked = pa.array([_LINE_FEED, block.replace("\n", f" {_LINE_FEED} ")])
    coded = pc.ascii_split_whitespace(marked).flatten().dictionary_encode()
    # ASCII is cleaned much faster by itself. The line feed is the first form, and stays so.
    is_ascii = pc.string_is_ascii(coded.dictionary).to_numpy(False)
    plain, other = (coded.dictionary.filter(kind).to_pylist() for kind in (is_ascii, ~is_ascii))
    plain[0] = ""
    # One form a line: its tokens come out followed by a break, which only the line feed keeps.
    tokens = cleaner.split("\n".join([*plain, ""])) + cleaner.split("\n".join([*other, ""]))
    cleaned = token_ids(tokens, writer)
    ends = np.flatnonzero(cleaned == BREAK)
    places = np.where(is_ascii, np.cumsum(is_ascii), len(plain) + np.cumsum(~is_ascii)) - 1
    starts = np.append(0, ends[:-1] + 1)[places]
    sizes = ends[places] - starts
    sizes[0] = 1
    codes = coded.indices.to_numpy()[1:]
    counts = sizes.astype(np.int32)[codes]
    ids = np.repeat(cleaned[starts][codes], counts)
    # That is right for each form's first token. Few forms have more.
    several = np.flatnonzero(counts > 1)
    within, landing = ragged_positions(counts[several]), (np.cumsum(counts) - counts)[several]
    source = np.repeat(starts[codes[several]], counts[several]) + within
    ids[np.repeat(landing, counts[several]) + within] = cleaned[source]
    return ids
