"""An event table, of any size, as sequences of items."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from w2v.data.corpus import Prepared
from w2v.data.ids import BREAK
from w2v.data.sessions.settings import SessionSettings
from w2v.data.splitting import part_writers
from w2v.data.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.io.database import spilling_database
from w2v.io.source_file import SourceFile
from w2v.io.tables import Tables
from w2v.io.times import create_moments

BATCH_ROWS = 1 << 16

# What exports write where there is no value. An item's id is never taken for one.
NO_VALUE: tuple[str, ...] = (
    "",
    "null",
    "\\n",
    "nan",
    "nat",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "none",
    "undefined",
)
NO_VALUE += ("-", "(null)", "(none)", "(not set)", "#ref!", "#value!")

# The latest sessions are held out. A hash deals them to validation and test, so that corrections
# are fitted on sessions like the newest. Events at the same time keep the order of the files.
_STARTS = """
    CREATE TABLE starts AS
    SELECT session, start, number, number > ceil((1 - $share) * count(*) OVER ()) AS held FROM (
        SELECT session, min(moment) AS start,
            row_number() OVER (ORDER BY start, min(place)) AS number
        FROM timed GROUP BY session)
"""
# Each of these two numbers the sessions, and gives the place of their part in `PARTS`.
_ORDERED = """
    SELECT number, item, held::INT * (1 + md5_number_upper(session) % 2)::INT AS part
    FROM timed JOIN starts USING (session) ORDER BY number, moment, place
"""
# A basket's part, and its order, come from hashes, so that they stay as the table grows.
_UNORDERED = """
    SELECT md5_number_upper(session) AS number, item,
        if(number / pow(2, 64) < $share, 1 + number % 2, 0)::INT AS part
    FROM (SELECT DISTINCT session, item FROM events) ORDER BY number, md5(session || item)
"""
# When the last training session starts, and how many of them start then.
_BOUNDARY = (
    "SELECT start, count(*) FROM starts WHERE NOT held GROUP BY ALL ORDER BY start DESC LIMIT 1"
)
_LABELS = """
    SELECT item, first(label ORDER BY uses DESC, label)
    FROM (SELECT item, label, count(*) AS uses FROM events WHERE label != '' GROUP BY ALL)
    GROUP BY item ORDER BY item
"""


def prepare_sessions(
    files: Sequence[SourceFile], settings: SessionSettings, share: float, folder: Path
) -> Prepared:
    columns = settings.sessions
    times = [columns.time] if isinstance(columns.time, str) else columns.time or []
    clocks = {f"time_{at + 1}" if at else "time": name for at, name in enumerate(times)}
    names = columns.model_dump(include={"session", "item", "label"}, exclude_none=True) | clocks
    missing = {"session": NO_VALUE, "item": [""]} | dict.fromkeys(clocks, NO_VALUE)
    tables, events, boundary = Tables(settings, list(names.values())), 0, None
    folder.mkdir(parents=True, exist_ok=True)
    with spilling_database(folder) as database:
        database.execute(
            f"CREATE TABLE events ({', '.join(f'{n} TEXT' for n in names)}, place BIGINT)"
        )
        for table in tables.of(files):
            positions = {role: table.position(name) for role, name in names.items()}
            for batch in table.batches(positions, missing):
                places = pa.array(np.arange(events, events := events + len(batch)))
                database.register(
                    "batch", batch.drop_columns("line").append_column("place", places)
                )
                database.execute("INSERT INTO events FROM batch")
        if not events:
            raise UserError("The source has no row with a value in each column under `sessions`.")
        labels = dict(database.execute(_LABELS).fetchall()) if columns.label else {}
        if clocks:
            boundary = _order_in_time(database, list(clocks), columns.time_format, share)
        rows = (
            database.sql(_ORDERED) if clocks else database.sql(_UNORDERED, params={"share": share})
        )
        _write_sessions(rows.to_arrow_reader(BATCH_ROWS), folder)
    lexicon = Lexicon(kind="sessions" if clocks else "baskets", holdout=share, labels=labels)
    return Prepared(folder).describe(lexicon, boundary, **tables.tally)


def _order_in_time(database: Any, clocks: list[str], form: str | None, share: float) -> list[float]:
    """Later columns order what the first leaves equal. Returns the boundary of the split."""
    for at, clock in enumerate(clocks):
        create_moments(database, clock, None if at else form)
    moments = ", ".join(f"{clock} := {clock}_moments.moment" for clock in clocks)
    joins = " ".join(f"JOIN {c}_moments ON events.{c} = {c}_moments.time" for c in clocks)
    chosen = f"session, item, place, struct_pack({moments}) AS moment"
    database.execute(f"CREATE VIEW timed AS SELECT {chosen} FROM events {joins}")
    database.execute(_STARTS, {"share": share})
    [(start, sessions)] = database.execute(_BOUNDARY).fetchall()
    return [*(int(Fraction(moment) * 10**18) for moment in start.values()), sessions]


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
