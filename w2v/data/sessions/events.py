"""Event tables, of any size, in a database that puts them in order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from w2v.data.sessions.settings import SessionSettings
from w2v.errors import UserError
from w2v.io.database import spilling_database
from w2v.io.numeric_ids import WHOLE_NUMBER
from w2v.io.source_file import SourceFile
from w2v.io.tables import Tables, describe
from w2v.io.times import create_moments

# What exports write where there is no value. An item's id is never taken for one.
NO_VALUE = (
    *("", "null", "\\n", "nan", "nat", "na", "n/a", "#n/a", "<na>", "none", "undefined"),
    *("-", "(null)", "(none)", "(not set)", "#ref!", "#value!"),
)


@contextmanager
def event_database(
    files: Sequence[SourceFile], settings: SessionSettings, folder: Path
) -> Iterator[tuple[Any, Counter[str]]]:
    """A database with `timed(session, item, weight, moment, place)`, and what became of the rows.

    Events are in order by `moment`, and those at one time by their `place` in the files.
    """
    columns = settings.sessions
    times = [columns.time] if isinstance(columns.time, str) else columns.time or []
    clocks = {f"time_{at + 1}" if at else "time": name for at, name in enumerate(times)}
    roles = {"session", "item", "event"} | (set() if settings.catalogue else {"label"})
    names = columns.model_dump(include=roles, exclude_none=True) | clocks
    missing = {"session": NO_VALUE, "item": [""]} | dict.fromkeys(clocks, NO_VALUE)
    missing |= {"event": [""]} if columns.event else {}
    tables, events = Tables(settings, list(names.values())), 0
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
        for role in ("session", "item"):
            _unfloat(database, role)
        weight, join = "1", ""
        if columns.weights:
            dropped = _drop_weightless(database, columns.weights)
            tables.tally.update(rows_used=-dropped, rows_with_weight_0=dropped)
            weight, join = "weight", "JOIN weights ON lower(event) = lower(type)"
        if not tables.tally["rows_used"]:
            raise UserError(f"The source has no event to use. {describe(tables.tally)}")
        for at, clock in enumerate(clocks):  # later columns order what the first leaves equal
            create_moments(database, clock, None if at else columns.time_format)
            join += f" JOIN {clock}_moments ON events.{clock} = {clock}_moments.time"
        moments = (
            ", ".join(f'"{each}" := {each}_moments.moment' for each in clocks) or '"time" := 0'
        )
        database.execute(
            f"""CREATE VIEW timed AS SELECT session, item, {weight}::FLOAT AS weight,
            struct_pack({moments}) AS moment, place FROM events {join}"""
        )
        yield database, tables.tally


def _unfloat(database: Any, column: str) -> None:
    others = f"FROM events WHERE NOT {column} SIMILAR TO '{WHOLE_NUMBER}'"
    if not database.execute(f"{others} LIMIT 1").fetchall():
        database.execute(f"UPDATE events SET {column} = {column}[:-3] WHERE {column} LIKE '%.0'")


def _drop_weightless(database: Any, weights: dict[str, float]) -> int:
    """Makes the table `weights`, and returns how many events had the weight 0."""
    database.execute(
        """CREATE TABLE weights AS SELECT DISTINCT ON (lower(type)) *
        FROM (SELECT unnest(?) AS type, unnest(?) AS weight)""",
        [list(weights), list(weights.values())],
    )
    among = "FROM events WHERE lower(event) NOT IN (SELECT lower(type) FROM weights"
    if others := database.execute(f"SELECT DISTINCT event {among}) ORDER BY 1 LIMIT 9").fetchall():
        raise UserError(
            f"These event types have no weight: {', '.join(name for (name,) in others)}. "
            "Add them to `weights`, with 0 for any that is to be left out."
        )
    return int(database.execute(f"DELETE {among} WHERE weight > 0)").fetchall()[0][0])
