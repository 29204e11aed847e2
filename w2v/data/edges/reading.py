"""Files of edges as three parts."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from w2v.arrays import Array
from w2v.data.corpus import Prepared
from w2v.data.edges.graph import WEIGHTS_FILE
from w2v.data.edges.settings import EdgeList, EdgeSettings
from w2v.data.ids import BREAK
from w2v.data.kind import Source
from w2v.data.splitting import hashes_of, part_writers, scrambled
from w2v.data.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.io.layout import first_row, plain_name
from w2v.io.numeric_ids import WHOLE_NUMBER
from w2v.io.records import cell_text
from w2v.io.tables import Table, Tables, is_number, numbers

ROLES = [
    names.split()
    for names in (
        "source src from start head u node1 nodea id1 sourceid fromid fromnode fromnodeid",
        "target dst dest destination to end tail v node2 nodeb id2 targetid toid tonode tonodeid",
        "weight weights w count value strength score",
    )
]
MOST_EDGES = 200_000_000
BLOCK_ROWS = 1 << 16
LEAST_TIMESTAMP = 3e8  # seconds from 1970 to 1979
ENOUGH_TO_TELL = 10  # rows
NO_NODE = {"", "null", "NULL", "\\N", "N/A", "n/a", "nan", "NaN", "None"}

Block = tuple[list[str], list[float]]  # both nodes of each edge in turn, and any weights


def _named_columns(names: list[str]) -> list[int]:
    plain = list(map(plain_name, names))
    first, second, weights = ([at for at, n in enumerate(plain) if n in role] for role in ROLES)
    return first + second + weights[:1] if len(first) == len(second) == 1 else []


def _find_header(rows: list[list[str]]) -> int | None:
    """A row of known names, or else a row of words just above rows of numbers."""
    if (named := first_row(_named_columns)(rows)) is not None:
        return named
    full = [at for at, row in enumerate(rows) if len(row) > 1 and row[1] and row[0][:1] != "#"]
    if len(full) > 2 and not any(map(is_number, rows[full[0]])):
        columns = zip(*(rows[at] for at in full[1:]), strict=False)
        if any(all(map(is_number, column)) for column in columns):
            return full[0]
    return None


def _columns(table: Table, settings: EdgeList) -> list[int]:
    """Where the two nodes are, and any weights."""
    if settings.columns:
        found = list(map(table.position, settings.columns))
    elif len(table.names) == 3 and plain_name(table.names[0]) in ("", "unnamed:0"):
        found = [1, 2]  # after the row numbers that pandas writes
    elif not (found := _named_columns(table.names)):
        width = max((len(list(filter(None, row))) for row in table.sample), default=2)
        found = list(range(max(2, min(3, width))))
        if width == 2 and {*map(plain_name, table.names)} & {*ROLES[2]}:
            raise UserError(
                f"{table.name} has weights, but only one column of nodes. Add the other."
            )
        third = plain_name(table.names[2]) if len(table.names) > 2 else ""
        known = width < 3 or (width == 3 and third in ("", "2", *ROLES[2]))
        if not known and settings.weighted is None:
            raise UserError(
                f"{table.name} has more than two columns. Name those of the nodes and any weights, "
                "as in `edges: {columns: [from, to]}`. To take the first two, set "
                "`weighted: false` there."
            )
    if settings.weighted and len(found) < 3:
        raise UserError(
            f"{table.name} has no column of weights. Name it in `edges: {{columns: …}}`."
        )
    return found[:2] if settings.weighted is False else found


def _table_blocks(table: Table, settings: EdgeList) -> Iterator[Block]:
    columns, rows = _columns(table, settings), table.rows(MOST_EDGES)
    first, second, last = columns[0], columns[1], max(columns)
    for number in count():
        if not (block := list(islice(rows, BLOCK_ROWS))):
            return
        for row in block:
            cells = row[1]
            if len(cells) <= last or cells[first] in NO_NODE or cells[second] in NO_NODE:
                raise table.malformed(row, "two nodes" + " and a weight" * (len(columns) > 2))
            if len(cells) > len(columns) and not table.names and settings.weighted is None:
                raise table.malformed(row, f"{len(columns)} cells")
        nodes = [name for _, cells in block for name in (cells[first], cells[second])]
        weights = numbers([cells[columns[2]] for _, cells in block]) if len(columns) > 2 else []
        for row, weight in zip(block, weights, strict=False):
            if weight is None or weight < 0:
                error = table.malformed(row, "two nodes and a weight of zero or more")
                raise UserError(
                    f"{error} For a knowledge graph, use `triples`. "
                    "To ignore that column, set `edges: {weighted: false}`."
                )
        block_weights = [weight or 0.0 for weight in weights]
        if number == 0 and not table.names:
            _check_unnamed(table, nodes, block_weights if settings.weighted is None else [])
        yield nodes, block_weights


def _check_unnamed(table: Table, nodes: list[str], weights: list[float]) -> None:
    """Refuses what could be read in two ways."""
    if weights and min(weights) > LEAST_TIMESTAMP:
        raise UserError(
            f"The third column of {table.name} looks like times. "
            "Set `edges: {weighted: false}`, or true if they are weights."
        )
    firsts = nodes[::2]
    numbered = any(firsts == [str(n + start) for n in range(len(firsts))] for start in (0, 1))
    if weights and numbered and len(firsts) >= ENOUGH_TO_TELL:
        raise UserError(
            f"The first column of {table.name} looks like row numbers. Save it without them, or if "
            "they are nodes, set `edges: {weighted: true}`."
        )
    uses = Counter(nodes)
    alone = uses[nodes[0]] == uses[nodes[1]] == 1 and not any(map(str.isdigit, nodes[0] + nodes[1]))
    if alone and not weights and table.reading.header is None and len(nodes) >= 2 * ENOUGH_TO_TELL:
        raise UserError(
            f"The first row of {table.name} may be a header, since neither of its names comes "
            "again. Set `header` to true or to false."
        )


def _row_blocks(rows: Iterable[Any], settings: EdgeList) -> Iterator[Block]:
    remaining = iter(rows)
    while block := list(islice(remaining, BLOCK_ROWS)):
        nodes, weights = [], []
        for row in block:
            cells = list(row) if isinstance(row, Iterable) and not isinstance(row, str) else []
            names = [cell_text(cell) or "" for cell in cells[:2]]
            [weight] = (
                numbers([str(cells[2])])
                if len(cells) == 3 and settings.weighted is not False
                else [1.0]
            )
            if len(cells) not in (2, 3) or NO_NODE & {*names} or weight is None or weight < 0:
                raise UserError(f"{row!r:.60} is no edge. Give two nodes, and perhaps a weight.")
            nodes += names
            weights += [weight] * (len(cells) == 3 and settings.weighted is not False)
        if 0 < len(weights) < len(block):
            raise UserError("Some edges have a weight and some have none. Give all of them one.")
        yield nodes, weights


def _read(blocks: Iterable[Block]) -> tuple[list[str], Array, Array | None]:
    """The nodes' names, [edges, 2] of their places, and any weights."""
    index: dict[str, int] = defaultdict(count().__next__)
    edges, weights = [np.zeros(0, np.int32)], [np.zeros(0)]
    for nodes, own in blocks:
        edges.append(np.fromiter(map(index.__getitem__, nodes), np.int32, len(nodes)))
        weights.append(np.array(own))
    pairs, found = np.concatenate(edges).reshape(-1, 2), np.concatenate(weights)
    if 0 < len(found) < len(pairs):
        raise UserError(
            "Some files have weights and some have none. Set `edges: {weighted: false}`."
        )
    return *_unfloated(list(index), pairs), found if len(found) else None


def _unfloated(names: list[str], pairs: Array) -> tuple[list[str], Array]:
    if not all(map(re.compile(WHOLE_NUMBER).fullmatch, names)):
        return names, pairs
    coded = pa.array([name.removesuffix(".0") for name in names], pa.string()).dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()[pairs]


def prepare_edges(source: Source, settings: EdgeSettings, share: float, folder: Path) -> Prepared:
    """An edge's part follows from its nodes in any order, so its reverse is in the same part."""
    own = settings.edges
    tables = Tables(settings, own.columns or (), _find_header, is_list=True)
    blocks = (block for table in tables.of(source.files) for block in _table_blocks(table, own))
    names, edges, weights = _read(blocks if source.rows is None else _row_blocks(source.rows, own))
    useful = (edges[:, 0] != edges[:, 1]) & (True if weights is None else weights > 0)
    ends = (edges if own.directed else np.sort(edges)).astype(np.int64)[useful]
    keys, places = np.unique(ends[:, 0] << 32 | ends[:, 1], return_inverse=True)
    if not len(keys):
        raise UserError("The source has no edge between two nodes. Check that it is an edge list.")
    tally = tables.tally
    tally.update(rows_used=len(keys) - len(edges) * (source.rows is None))
    tally.update(
        repeated_rows=len(ends) - len(keys), rows_with_a_loop_or_weight_0=len(edges) - len(ends)
    )
    edges = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    sums = np.ones(len(keys)) if weights is None else np.bincount(places, weights[useful])

    hashes = scrambled(hashes_of(pa.array(names, pa.large_string()))[edges].sum(axis=1))
    parts = np.where(hashes < np.uint64(math.ldexp(share, 64)), 1 + hashes % 2, 0)
    lexicon = Lexicon(kind="edges")
    prepared = _write(folder, names, edges, sums, parts)
    _write(prepared.whole.folder, names, edges, sums, 0 * parts).describe(lexicon)
    return prepared.describe(
        lexicon.model_copy(update={"holdout": share}), edges=len(keys), **+tally
    )


def _write(folder: Path, names: list[str], edges: Array, weights: Array, parts: Array) -> Prepared:
    with part_writers(folder) as writers:
        for part, writer in enumerate(writers):
            lines = np.pad(edges[parts == part], [(0, 0), (0, 1)], constant_values=BREAK)
            writer.write_coded(names, lines.ravel())
    np.save(folder / WEIGHTS_FILE, weights[parts == 0])
    return Prepared(folder)
