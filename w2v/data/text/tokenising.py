"""Turns files, or token lists from Python, into token streams."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from w2v.data.bulk_cleaning import Coded, cleaned_forms, coded_text, coded_tokens
from w2v.data.cleaning import LINE_END, Cleaner
from w2v.data.ids import BLOCK
from w2v.data.kind import Source
from w2v.data.text.reading import SAMPLE_CHARACTERS, text_blocks
from w2v.data.token_writer import TokenWriter
from w2v.data.tokens import Tokens
from w2v.data.word_index import WordIndex
from w2v.errors import UserError
from w2v.io.reading import Reading
from w2v.io.source_file import SourceFile
from w2v.resources import reading_threads, thread_map

MOST_FORMS = 1 << 20  # that are remembered
SMALL_FILE = 1 << 24  # bytes


class _FormMemory:
    """Cleans each form once, for all blocks and files. When it is full, it starts afresh."""

    def __init__(self) -> None:
        self._known: dict[str | None, tuple[WordIndex, pa.Array]] = {}  # by language
        self._lock = threading.Lock()

    def __call__(self, forms: pa.Array, cleaner: Cleaner) -> pa.Array:
        with self._lock:
            index, cleaned = self._known.pop(cleaner.rules.language, (WordIndex(), None))
            known, ids = len(index), index.add(forms)
            new = cleaned_forms(index.words[known:], cleaner)
            cleaned = pa.concat_arrays([cleaned, new]) if known else new
            if len(index) < MOST_FORMS:
                self._known[cleaner.rules.language] = index, cleaned
        return cleaned.take(ids)


def tokenise_files(
    source: Source, reading: Reading, cleaner: Cleaner, folder: Path
) -> list[Tokens]:
    """A stream for each. Threads share out the small files, and the blocks of a large one."""
    how = [reading.model_dump(include=set(Reading.model_fields)), cleaner.rules]
    # A user's tokenizer may not bear threads, and like a pattern it holds the interpreter's lock.
    threads, memory = reading_threads() if cleaner.splits_at_spaces else 1, _FormMemory()

    def read(numbered: tuple[int, SourceFile], threads: int) -> Tokens:
        at, file = numbered
        tokenise = partial(_tokenise_file, file, reading, cleaner, memory, threads)
        return source.read(file, how, tokenise, folder / str(at))

    streams: list[Tokens] = []
    for small, group in groupby(enumerate(source.files), lambda each: _is_small(each[1])):
        across = threads if small and len(source.files) > 1 else 1
        with thread_map(across) as map_files:
            streams += map_files(partial(read, threads=threads // across), group)
    return streams


def _is_small(file: SourceFile) -> bool:
    return 0 < ((file.listed or {}).get("size") or 0) < SMALL_FILE


def _tokenise_file(
    file: SourceFile,
    reading: Reading,
    cleaner: Cleaner,
    memory: _FormMemory,
    threads: int,
    folder: Path,
) -> Tokens:
    """Its notes count its characters, and what became of its rows."""
    notes = Counter[str]()

    def blocks() -> Iterator[tuple[str, Cleaner]]:
        for part in file.parts():
            own = None
            for block in filter(None, text_blocks(part, reading, notes)):
                own = own or cleaner.for_language_of(block[:SAMPLE_CHARACTERS])
                yield block, own

    def code(each: tuple[str, Cleaner]) -> tuple[Coded, int, bool]:
        block, own = each
        return coded_text(block, own, memory), _characters(block), own is not cleaner

    with TokenWriter(folder) as writer, thread_map(threads) as map_threads:
        for coded, characters, is_turkish in map_threads(code, blocks()):
            notes.update(characters=characters, turkish_characters=characters * is_turkish)
            _write(writer, coded)
        writer.notes = notes | Counter(kept_characters=writer.characters)
    return writer.tokens


def _characters(block: str) -> int:
    """Other than spaces and line feeds. NumPy counts faster than `str.count`, and on any thread."""
    data = np.frombuffer(block.encode(), np.uint8)
    return len(block) - sum(int(np.count_nonzero(data == byte)) for byte in b" \n")


def _write(writer: TokenWriter, coded: Coded) -> None:
    writer.write(coded.codes, writer.register(coded.words))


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
                    _write(writer, coded_tokens(cleaner.without_stop_words(pending)))
                    pending = []
            pending.append(LINE_END)
        _write(writer, coded_tokens(cleaner.without_stop_words(pending)))
    return writer.tokens
