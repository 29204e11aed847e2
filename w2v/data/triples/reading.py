"""Files of (head, relation, tail) as three parts."""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from w2v.data.corpus import HELD_OUT, PARTS, Prepared
from w2v.data.kind import Source
from w2v.data.splitting import part_writers
from w2v.data.triples.graph import as_lines
from w2v.data.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.io.lists import list_rows, malformed, split_header
from w2v.io.sources import SourceFile, find_files

HEADERS = (["head", "relation", "tail"], ["subject", "predicate", "object"])
MOST_TRIPLES = 20_000_000  # they are held in memory

Triple = tuple[str, ...]


def _columns(names: list[str]) -> list[int]:
    return [
        names.index(name) for header in HEADERS if set(header) <= set(names) for name in header
    ][:3]


def read_triples(files: Sequence[SourceFile]) -> list[Triple]:
    """Three columns in that order, or in any order under a header. Repeats count once."""
    triples: list[Triple] = []
    for file in (part for each in files for part in each.parts()):
        names, rows = split_header(list_rows(file, MOST_TRIPLES), lambda row: bool(_columns(row)))
        columns = _columns(names) or [0, 1, 2]
        for line, cells in rows:
            fits = len(cells) > max(columns) if names else len(cells) == 3
            if not fits or not all(cells[at] for at in columns):
                raise malformed(file, (line, cells), "a head, a relation and a tail")
            triples.append(tuple(cells[at] for at in columns))
    return list(dict.fromkeys(triples))


def prepare_triples(source: Source, files: dict[str, str], share: float, folder: Path) -> Prepared:
    """A held-out part that has no file is a hashed half of `share` of the source."""
    triples = read_triples(source.files) if source.rows is None else _checked(source.rows)
    parts = {part: read_triples(find_files(files[part])) if part in files else [] for part in PARTS}
    for triple in triples:
        digest = zlib.crc32("\t".join(triple).encode())
        part = HELD_OUT[digest % 2] if digest < share * 2**32 else "train"
        parts["train" if part in files else part].append(triple)
    training = set(parts["train"])
    for part in HELD_OUT:  # nothing is scored on what it was trained on
        parts[part] = [triple for triple in parts[part] if triple not in training]
    with part_writers(folder) as writers:
        for writer, rows in zip(writers, parts.values(), strict=True):
            ids = writer.register(name for triple in rows for name in triple).reshape(-1, 3)
            writer.write(as_lines(ids))
    counts = {f"{part}_triples": len(rows) for part, rows in parts.items()}
    return Prepared(folder).describe(Lexicon(kind="graph", holdout=share), **counts)


def _checked(rows: Iterable[Iterable[str]]) -> list[Triple]:
    triples = [(row,) if isinstance(row, str) else tuple(row) for row in rows]
    for triple in triples:
        if len(triple) != 3 or not all(isinstance(name, str) and name for name in triple):
            raise UserError(f"{triple!r:.60} is no triple. Give a head, a relation and a tail.")
    return list(dict.fromkeys(triples))
