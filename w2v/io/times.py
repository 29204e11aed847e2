"""Reads a column of times as people write them, and refuses to guess between day and month."""

from itertools import product
from typing import Any

from w2v.errors import UserError

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_NAMED_MONTHS = ["%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d"]
_DATES = {
    "day first": ["%d %m %y", "%d %m %Y"],
    "month first": ["%m %d %y", "%m %d %Y"],
    "named months": _NAMED_MONTHS,
}
# Whatever stands between the parts of a date becomes one space.
_SPACED = r"""regexp_replace(regexp_replace(regexp_replace(time,
    '^(\w+)[-/., ]+(\w+)[-/., ]+(\d+)', '\1 \2 \3'),
    '^(\w+ \w+ \d+)[T, ]+', '\1 '), '\s+', ' ', 'g')"""
_YEAR_FIRST = r"regexp_replace(time, '^(\d{4})[./](\d+)[./]', '\1-\2-')"


def _readings() -> dict[str, tuple[str, list[Any]]]:
    """SQL that gives `time` as a number or NULL, with its parameters."""
    iso = f"epoch(try_cast({_YEAR_FIRST} AS TIMESTAMPTZ))"
    readings: dict[str, tuple[str, list[Any]]] = {
        "numbers": ("try_cast(replace(time, ',', '.') AS DOUBLE)", []),
        "year first": (rf"CASE WHEN regexp_matches(time, '^\d{{4}}\D') THEN {iso} END", []),
    }
    for name, dates in _DATES.items():
        formats = [date + clock for date, clock in product(dates, _CLOCKS)]
        either = f"coalesce({readings['year first'][0]}, epoch(try_strptime({_SPACED}, ?)))"
        readings[name] = (either, [formats])
    return readings


def create_moments(database: Any, time_format: str | None) -> None:
    """From the column `events.time`, make the table `moments(time, moment)`."""
    import duckdb

    database.execute("CREATE TABLE times AS SELECT DISTINCT time FROM events")
    readings = (
        {"given": ("epoch(try_strptime(time, ?))", [time_format])} if time_format else _readings()
    )
    failures, fitting = [], []
    for name, (moment, parameters) in readings.items():
        query = f"SELECT count(*), min(time) FROM times WHERE {moment} IS NULL"
        try:
            failures.append(database.execute(query, parameters).fetchone())
        except duckdb.InvalidInputException as error:
            raise UserError(f"`time_format` cannot be {time_format!r}: {error}") from None
        if failures[-1][0] == 0:
            fitting.append(name)
            if name != "day first":
                break
    if not fitting:
        raise UserError(
            f"Cannot read the time {min(failures)[1]!r}. Mend it, or set `time_format` under "
            "`sessions`, such as '%d/%m/%Y %H:%M'."
        )
    if fitting == ["day first", "month first"]:
        _refuse_if_ambiguous(database, readings["day first"], readings["month first"])
    moment, parameters = readings[fitting[0]]
    database.execute(
        f"CREATE TABLE moments AS SELECT time, {moment} AS moment FROM times", parameters
    )


def _refuse_if_ambiguous(database: Any, *readings: tuple[str, list[Any]]) -> None:
    (one, first), (other, second) = readings
    query = f"SELECT min(time) FROM times WHERE {one} != {other}"
    if example := database.execute(query, first + second).fetchone()[0]:
        raise UserError(
            f"In times such as {example!r} the day and the month are ambiguous. "
            "Set `time_format` under `sessions`, such as '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'."
        )
