"""Turns one file, or token lists from Python, into a token stream."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from w2v.data.bulk_cleaning import text_ids, token_ids
from w2v.data.cleaning import LINE_END, Cleaner
from w2v.data.ids import BLOCK
from w2v.data.text.reading import SAMPLE_CHARACTERS, text_blocks
from w2v.data.tokens import Tokens, TokenWriter
from w2v.errors import UserError
from w2v.io.reading import Reading
from w2v.io.source_file import SourceFile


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
                writer.write(text_ids(block, own, writer.register))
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
                    writer.write(token_ids(cleaner.without_stop_words(pending), writer.register))
                    pending = []
            pending.append(LINE_END)
        writer.write(token_ids(cleaner.without_stop_words(pending), writer.register))
    return writer.tokens
