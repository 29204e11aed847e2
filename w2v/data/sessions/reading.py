"""Events as sequences of items: split into the three parts, or to recommend for."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from w2v.data.corpus import Prepared
from w2v.data.ids import BREAK
from w2v.data.sessions.catalogue import read_titles
from w2v.data.sessions.events import event_database
from w2v.data.sessions.settings import EventColumns, SessionSettings
from w2v.data.splitting import part_writers
from w2v.data.tokens import WEIGHTS_FILE
from w2v.data.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.io.source_file import SourceFile
from w2v.io.tables import describe, rows_lacking_values
from w2v.io.times import moment_of

BATCH_ROWS = 1 << 16
USUAL_REPEATS = 0.1  # of the events after a session's first; with fewer, they are not recommended

log = logging.getLogger(__name__)

# Sessions that start together are ordered by a hash: the end of a file may be unlike the rest.
_STARTS = """
    CREATE TABLE starts AS
    SELECT *, number > ceil((1 - $share) * count(*) OVER ()) AS latest FROM (
        SELECT session, min(moment) AS start, max(moment).time AS finish,
            row_number() OVER (ORDER BY start, md5_number_upper(session)) AS number
        FROM timed GROUP BY session)
"""
# Each event says which parts have it. A held-out session keeps its past, to be the context.
_ORDERED = """
    SELECT number, item, weight, {} AS train, {} AS validation, {} AS test
    FROM timed JOIN starts USING (session) ORDER BY number, moment, place
"""
# A hash deals sessions to validation and test, so that both are like the newest.
_EVEN, _ODD = (f"md5_number_upper(session) % 2 = {parity}" for parity in (0, 1))
_FROM_END = "row_number() OVER (PARTITION BY number ORDER BY moment DESC, place DESC)"
# A basket's part, and its order, come from hashes, so that they stay as the table grows.
_UNORDERED = f"""
    SELECT md5_number_upper(session) AS number, item, weight,
        number / pow(2, 64) >= $share AS train,
        NOT train AND {_EVEN} AS validation, NOT train AND {_ODD} AS test
    FROM (SELECT session, item, max(weight) AS weight FROM timed GROUP BY ALL)
    ORDER BY number, md5(session || item)
"""
_BOUNDARY = """
    SELECT start, md5_number_upper(session) FROM starts WHERE NOT latest ORDER BY -number LIMIT 1
"""
_REPEATS = """
    SELECT (count(*) - count(DISTINCT (session, item))) / (1 + count(*) - count(DISTINCT session))
    FROM events
"""
_LABELS = """
    SELECT item, first(label ORDER BY uses DESC, label)
    FROM (SELECT item, label, count(*) AS uses FROM events WHERE label != '' GROUP BY ALL)
    GROUP BY item ORDER BY item
"""


def prepare_sessions(
    files: Sequence[SourceFile], settings: SessionSettings, share: float, folder: Path
) -> Prepared:
    columns, prepared, boundary = settings.sessions, Prepared(folder), None
    weighted = len(set((columns.weights or {}).values()) - {0}) > 1
    folder.mkdir(parents=True, exist_ok=True)
    with event_database(files, settings, folder) as (database, tally):
        labels, repeats = _labels(database, settings), columns.repeats
        if columns.time:
            if repeats is None:
                repeats = database.execute(_REPEATS).fetchall()[0][0] >= USUAL_REPEATS
            parts, boundary = _split(database, columns, share)
            rows = database.sql(_ORDERED.format(*parts))
        else:
            rows = database.sql(_UNORDERED, params={"share": share})
        _write_sessions(rows.to_arrow_reader(BATCH_ROWS), prepared, weighted)
    reading = columns.model_dump(exclude={"label", "split", "repeats"})
    lexicon = Lexicon(
        kind="sessions" if columns.time else "baskets",
        labels=labels,
        repeats=bool(repeats),
        weighted=weighted,
        reading={"sessions": reading, "encoding": settings.encoding},
    )
    events, trained = (each.part("train").total for each in (prepared.whole, prepared))
    prepared.whole.describe(lexicon)
    share = share if columns.split == "latest" else 1 - trained / events
    lexicon = lexicon.model_copy(update={"holdout": share})
    return prepared.describe(lexicon, boundary, heldout_tokens=events - trained, **tally)


def _labels(database: Any, settings: SessionSettings) -> dict[str, str]:
    if settings.catalogue:
        items = database.execute("SELECT DISTINCT item FROM events ORDER BY item").fetchall()
        return read_titles(settings, [item for (item,) in items])
    return dict(database.execute(_LABELS).fetchall()) if settings.sessions.label else {}


def _split(database: Any, columns: EventColumns, share: float) -> tuple[list[str], list[float]]:
    """The condition on an event for each part, and the boundary of the split."""
    database.execute(_STARTS, {"share": share})
    if columns.split == "latest" or not share:
        [(start, digest)] = database.execute(_BOUNDARY).fetchall()
        boundary: list[float] = [int(Fraction(moment) * 10**18) for moment in start.values()]
        return ["NOT latest", f"latest AND {_EVEN}", f"latest AND {_ODD}"], [*boundary, digest]
    if columns.split == "last_item":
        return [f"{_FROM_END} > 2", f"{_FROM_END} > 1", "true"], [0]
    cut = f"'{moment_of(database, columns.split, columns.time_format)}'::DECIMAL(38, 18)"
    query = f"SELECT min(start).time < {cut}, max(finish) >= {cut} FROM starts"
    if not all(sides := database.execute(query).fetchall()[0]):
        raise UserError(
            f"No event is {'at or after' if sides[0] else 'before'} the `split` {columns.split}. "
            "Give a date within the data, or a number if its times are numbers."
        )
    return [f"moment.time < {cut}", *(f"finish >= {cut} AND {x}" for x in (_EVEN, _ODD))], [0]


def _write_sessions(batches: Any, prepared: Prepared, weighted: bool) -> None:
    with ExitStack() as stack:
        writers = stack.enter_context(part_writers(prepared.folder))
        whole, previous = stack.enter_context(part_writers(prepared.whole.folder))[0], None
        for batch in batches:
            numbers = batch["number"].to_numpy()
            opens = np.append(numbers[0] != previous, numbers[1:] != numbers[:-1])
            previous = numbers[-1]
            sides = [*(side.to_numpy(False) for side in batch.columns[3:]), np.ones_like(opens)]
            for writer, side in zip([*writers, whole], sides, strict=True):
                coded = batch["item"].filter(side).dictionary_encode()
                ids = writer.register(coded.dictionary)[coded.indices.to_numpy()]
                writer.write(np.insert(ids, np.flatnonzero(opens[side]), BREAK))
                if weighted:
                    with (writer.tokens.folder / WEIGHTS_FILE).open("ab") as file:
                        batch["weight"].to_numpy()[side].tofile(file)


def read_sessions(files: Sequence[SourceFile], settings: SessionSettings) -> dict[str, list[str]]:
    """Each session's items, oldest first. Sessions are in the order of the files."""
    query = """SELECT session, list(item ORDER BY moment, place) FROM timed
        GROUP BY session ORDER BY min(place)"""
    with (
        tempfile.TemporaryDirectory(prefix="w2v-") as folder,
        event_database(files, settings, Path(folder)) as (database, tally),
    ):
        if rows_lacking_values(tally):
            log.warning("%s", describe(tally))
        return dict(database.execute(query).fetchall())
