"""An event table, of any size, as sequences of items."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v import defaults
from w2v.corpus.database import spilling_database
from w2v.corpus.ids import BREAK
from w2v.corpus.preparation import Prepared
from w2v.corpus.sources import SourceFile
from w2v.corpus.tables import open_table
from w2v.corpus.times import create_moments
from w2v.corpus.tokenising import token_ids
from w2v.corpus.tokens import TokenWriter
from w2v.corpus.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.settings import CorpusSettings, Sessions

BATCH_ROWS = 1 << 16

# The latest sessions are held out. Events at the same time keep the order of the files.
_ORDERED = """
    WITH timed AS (SELECT session, item, place, moment FROM events JOIN moments USING (time)),
    starts AS (SELECT session, min(moment) AS start, min(place) AS first FROM timed GROUP BY ALL),
    ranked AS (SELECT session, row_number() OVER (ORDER BY start, first) AS number FROM starts)
    SELECT number, item, number > ceil((1 - $share) * (SELECT count(*) FROM starts)) AS held
    FROM timed JOIN ranked USING (session) ORDER BY number, moment, place
"""
# A basket's side, and its order, come from hashes, so that they stay as the table grows.
_UNORDERED = """
    SELECT md5_number_upper(session) AS number, item, number / pow(2, 64) < $share AS held
    FROM (SELECT DISTINCT session, item FROM events) ORDER BY number, md5(session || item)
"""
_LABELS = """
    SELECT item, first(label ORDER BY uses DESC, label)
    FROM (SELECT item, label, count(*) AS uses FROM events WHERE label != '' GROUP BY ALL)
    GROUP BY item ORDER BY item
"""


def prepare_sessions(files: list[SourceFile], settings: CorpusSettings, folder: Path) -> Prepared:
    columns = settings.sessions
    assert columns is not None
    folder.mkdir(parents=True, exist_ok=True)
    share = defaults.SESSION_HOLDOUT if settings.holdout is None else settings.holdout
    tally: Counter[str] = Counter()
    with spilling_database(folder) as database:
        for batch in _event_batches(files, settings, columns, tally):
            database.register("batch", batch)
            database.execute("CREATE TABLE IF NOT EXISTS events AS FROM batch LIMIT 0")
            database.execute("INSERT INTO events FROM batch")
        if not tally["events"]:
            raise UserError("The source has no row with a value in each column under `sessions`.")
        if columns.time:
            create_moments(database, columns.time_format)
        labels = dict(database.execute(_LABELS).fetchall()) if columns.label else {}
        events = database.sql(_ORDERED if columns.time else _UNORDERED, params={"share": share})
        _write_sessions(events.to_arrow_reader(BATCH_ROWS), folder)
    prepared = Prepared(folder)
    lexicon = Lexicon(kind="sessions" if columns.time else "baskets", holdout=share, labels=labels)
    prepared.describe(lexicon, **tally)
    return prepared


def _event_batches(
    files: list[SourceFile], settings: CorpusSettings, columns: Sessions, tally: Counter[str]
) -> Iterator[pa.Table]:
    """Rows that lack a session, an item or a time are counted and left out."""
    names = columns.model_dump(exclude={"time_format"}, exclude_none=True)
    for part in (part for file in files for part in file.parts()):
        table = open_table(part, settings, list(names.values()))
        rows = table.rows([table.position(name) for name in names.values()])
        while batch := list(islice(rows, BATCH_ROWS)):
            cells = zip(names, zip(*batch, strict=True), strict=True)
            events = pa.table({role: pc.utf8_trim_whitespace(pa.array(c)) for role, c in cells})
            for role in (role for role in names if role != "label"):
                whole = events.filter(pc.not_equal(events[role], ""))
                tally[f"rows_without_{role}"] += len(events) - len(whole)
                events = whole
            places = tally["events"] + np.arange(len(events))
            tally["events"] += len(events)
            yield events.append_column("place", pa.array(places))


def _write_sessions(batches: Any, folder: Path) -> None:
    with TokenWriter(folder / "train") as train, TokenWriter(folder / "heldout") as heldout:
        previous = None
        for batch in batches:
            numbers, held = batch["number"].to_numpy(), batch["held"].to_numpy(False)
            opens = np.append(numbers[0] != previous, numbers[1:] != numbers[:-1])
            previous = numbers[-1]
            for writer, side in ((train, ~held), (heldout, held)):
                ids = token_ids(batch["item"].filter(side).to_pylist(), writer)
                writer.write(np.insert(ids, np.flatnonzero(opens[side]), BREAK))
