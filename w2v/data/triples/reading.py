"""Files of (head, relation, tail) as three parts."""

import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from w2v.data.corpus import HELD_OUT, PARTS, Prepared
from w2v.data.kind import Source
from w2v.data.splitting import part_writers
from w2v.data.triples.graph import as_lines
from w2v.data.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.io.layout import first_row, plain_name
from w2v.io.reading import Reading
from w2v.io.source_file import SourceFile
from w2v.io.sources import find_files
from w2v.io.tables import Table, Tables, is_number

ROLES = [
    names.split()
    for names in (
        "head h subject subj s source src from start headentity entity1 e1 node1",
        "relation rel r predicate pred p relationship property type relationtype edge edgetype",
        "tail t object obj o target dst to end tailentity entity2 e2 node2",
    )
]
MOST_TRIPLES = 20_000_000  # they are held in memory
ENOUGH_TO_TELL = 10  # triples

Triple = tuple[str, ...]


def _columns(names: list[str]) -> list[int]:
    """Where the head, the relation and the tail are, if the names say."""
    plain = [plain_name(name) for name in names]
    found = [[at for at, name in enumerate(plain) if name in role] for role in ROLES]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else []


def triple_tables(reading: Reading) -> Tables:
    return Tables(reading, find_header=first_row(_columns), is_list=True)


def read_triples(files: Sequence[SourceFile], tables: Tables) -> list[Triple]:
    """Three columns in that order, or in any order under a header. Repeats count once."""
    triples: list[Triple] = []
    for table in tables.of(files):
        named, rows = _columns(table.names), list(table.rows(MOST_TRIPLES))
        if not rows:
            raise UserError(f"{table.name} has no triples. Export it again, or remove it.")
        counted = not table.names and table.titles == [[str(len(rows))]]  # OpenKE's layout
        columns = named or ([0, 2, 1] if counted else [0, 1, 2])
        for row in rows:
            fits = len(row[1]) > max(columns) if named else len(row[1]) == 3
            if not fits or not all(row[1][at] for at in columns):
                raise table.malformed(row, "a head, a relation and a tail")
        own = list(map(itemgetter(*columns), (cells for _, cells in rows)))
        if not named and len(own) >= ENOUGH_TO_TELL:
            _check_order(table, own)
        triples += own
    distinct = list(dict.fromkeys(triples))
    repeated = len(triples) - len(distinct)
    tables.tally.update(rows_used=-repeated, repeated_rows=repeated)
    return distinct


def _check_order(table: Table, triples: list[Triple]) -> None:
    """Refuses rows that do not behave like a head, a relation and a tail."""
    heads, relations, tails = (set(map(itemgetter(at), triples[1:])) for at in range(3))
    head, relation, tail = triples[0]
    alone = relation not in relations and not {head, tail} & (heads | tails)
    if (
        alone
        and not table.names
        and table.reading.header is None
        and 2 * len(relations) < len(triples)
    ):
        raise UserError(
            f"The first row of {table.name} may be a header, since none of its names comes again. "
            "Set `header` to true or to false."
        )
    numeric, ids = (all(map(is_number, islice(names, 100))) for names in (tails, heads))
    many = len(relations) > len(tails)
    weights = numeric and (many or not ids or not all(map(str.isdigit, tails)))
    swapped = 2 * len(relations & heads) > len(relations) and (many or not tails & heads)
    swapped |= 2 * len(relations & tails) > len(relations) > len(heads) and not tails & heads
    if weights or swapped:
        doubt = (
            "third column looks like weights" if weights else "second column looks like entities"
        )
        raise UserError(
            f"In {table.name}, the {doubt}. If it holds triples, give it a header that names the "
            "columns head, relation and tail, in any order."
        )


def prepare_triples(source: Source, settings: Any, share: float, folder: Path) -> Prepared:
    """A held-out part that has no file is a hashed half of `share` of the source."""
    files, tables = settings.triples.model_dump(exclude_none=True), triple_tables(settings)
    triples = read_triples(source.files, tables) if source.rows is None else _checked(source.rows)
    parts = {p: read_triples(find_files(files[p]), tables) if p in files else [] for p in PARTS}
    for triple in triples:
        digest = zlib.crc32("\t".join(triple).encode())
        part = HELD_OUT[digest % 2] if digest < share * 2**32 else "train"
        parts["train" if part in files else part].append(triple)
    training = set(parts["train"])
    for part in HELD_OUT:  # nothing is scored on what it was trained on
        parts[part] = [triple for triple in parts[part] if triple not in training]
    prepared, lexicon = _write(folder, parts.values()), Lexicon(kind="graph")
    _write(prepared.whole.folder, [triples, [], []]).describe(lexicon)
    counts = {f"{part}_triples": len(rows) for part, rows in parts.items()}
    return prepared.describe(
        lexicon.model_copy(update={"holdout": share}), **counts, **tables.tally
    )


def _write(folder: Path, parts: Iterable[list[Triple]]) -> Prepared:
    with part_writers(folder) as writers:
        for writer, rows in zip(writers, parts, strict=True):
            ids = writer.register(name for triple in rows for name in triple).reshape(-1, 3)
            writer.write(as_lines(ids))
    return Prepared(folder)


def _checked(rows: Iterable[Iterable[str]]) -> list[Triple]:
    triples = [(row,) if isinstance(row, str) else tuple(row) for row in rows]
    for triple in triples:
        if len(triple) != 3 or not all(isinstance(name, str) and name for name in triple):
            raise UserError(f"{triple!r:.60} is no triple. Give a head, a relation and a tail.")
    return list(dict.fromkeys(triples))
