"""An event table, of any size, as sequences of items."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v.data.corpus import Prepared
from w2v.data.ids import BREAK
from w2v.data.sessions.settings import EventColumns, SessionSettings
from w2v.data.splitting import part_writers
from w2v.data.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.io.database import spilling_database
from w2v.io.reading import Reading
from w2v.io.sources import SourceFile
from w2v.io.tables import open_table
from w2v.io.times import create_moments

BATCH_ROWS = 1 << 16

# Each query numbers the sessions, and gives the place of their part in `PARTS`.
# The latest sessions are held out. A hash deals them to validation and test, so that corrections
# are fitted on sessions like the newest. Events at the same time keep the order of the files.
_ORDERED = """
    WITH timed AS (SELECT session, item, place, moment FROM events JOIN moments USING (time)),
    starts AS (SELECT session, min(moment) AS start, min(place) AS first FROM timed GROUP BY ALL),
    ranked AS (SELECT session, row_number() OVER (ORDER BY start, first) AS number FROM starts)
    SELECT number, item, (number > ceil((1 - $share) * (SELECT count(*) FROM starts)))::INT
        * (1 + md5_number_upper(session) % 2)::INT AS part
    FROM timed JOIN ranked USING (session) ORDER BY number, moment, place
"""
# A basket's part, and its order, come from hashes, so that they stay as the table grows.
_UNORDERED = """
    SELECT md5_number_upper(session) AS number, item,
        if(number / pow(2, 64) < $share, 1 + number % 2, 0)::INT AS part
    FROM (SELECT DISTINCT session, item FROM events) ORDER BY number, md5(session || item)
"""
# When the last training session starts, and how many of them start then.
_BOUNDARY = """
    WITH starts AS (
        SELECT min(moment) AS start FROM events JOIN moments USING (time) GROUP BY session
    ),
    training AS (
        FROM starts
        QUALIFY row_number() OVER (ORDER BY start) <= ceil((1 - $share) * count(*) OVER ())
    )
    SELECT start::DOUBLE, count(*) FROM training GROUP BY start ORDER BY start DESC LIMIT 1
"""
_LABELS = """
    SELECT item, first(label ORDER BY uses DESC, label)
    FROM (SELECT item, label, count(*) AS uses FROM events WHERE label != '' GROUP BY ALL)
    GROUP BY item ORDER BY item
"""


def prepare_sessions(
    files: Sequence[SourceFile], settings: SessionSettings, share: float, folder: Path
) -> Prepared:
    columns = settings.sessions
    folder.mkdir(parents=True, exist_ok=True)
    tally: Counter[str] = Counter()
    with spilling_database(folder) as database:
        for batch in _event_batches(files, settings, columns, tally):
            database.register("batch", batch)
            database.execute("CREATE TABLE IF NOT EXISTS events AS FROM batch LIMIT 0")
            database.execute("INSERT INTO events FROM batch")
        if not tally["events"]:
            raise UserError("The source has no row with a value in each column under `sessions`.")
        boundary = None
        if columns.time:
            create_moments(database, columns.time_format)
            boundary = list(database.execute(_BOUNDARY, {"share": share}).fetchall()[0])
        labels = dict(database.execute(_LABELS).fetchall()) if columns.label else {}
        events = database.sql(_ORDERED if columns.time else _UNORDERED, params={"share": share})
        _write_sessions(events.to_arrow_reader(BATCH_ROWS), folder)
    lexicon = Lexicon(kind="sessions" if columns.time else "baskets", holdout=share, labels=labels)
    return Prepared(folder).describe(lexicon, boundary, **tally)


def _event_batches(
    files: Sequence[SourceFile], settings: Reading, columns: EventColumns, tally: Counter[str]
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
    with part_writers(folder) as writers:
        previous = None
        for batch in batches:
            numbers, parts = batch["number"].to_numpy(), batch["part"].to_numpy()
            opens = np.append(numbers[0] != previous, numbers[1:] != numbers[:-1])
            previous = numbers[-1]
            for part, writer in enumerate(writers):
                side = parts == part
                coded = batch["item"].filter(side).dictionary_encode()
                ids = writer.register(coded.dictionary.to_pylist())[coded.indices.to_numpy()]
                writer.write(np.insert(ids, np.flatnonzero(opens[side]), BREAK))
