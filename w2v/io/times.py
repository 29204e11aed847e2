"""Orders a column of times as people write them, exactly, and never guesses between two orders."""

from decimal import Decimal
from typing import Any

from w2v.errors import UserError

_MACROS = r"""
CREATE OR REPLACE MACRO exact(x) AS try_cast(x AS DECIMAL(38, 18));
-- A timestamp has microseconds, so any further digits come from the text.
CREATE OR REPLACE MACRO seconds(moment, text) AS epoch_us(moment)::DECIMAL(20) * 0.000001
    + ('0.000000' || regexp_extract(text, ':\d\d[.,]\d{6}(\d*)', 1))::DECIMAL(38, 18);
CREATE OR REPLACE MACRO plain_clock(clock) AS upper(replace(regexp_replace(regexp_replace(
    if(clock = '', '0:00', clock), '\s*[ap]\.?m\.?', ''), '\s*(?:gmt|utc)?\s*([-+]\d)', '\1'),
    ',', '.'));
CREATE OR REPLACE MACRO on_clock(date, clock) AS seconds(
    try_cast(date || ' ' || plain_clock(clock) AS TIMESTAMPTZ), clock) + 43200 * (
    regexp_matches(clock, '^(0?\d|1[01]):[\d:.,]+\s*p\.?m')::INT
    - regexp_matches(clock, '^12:[\d:.,]+\s*a\.?m')::INT);
CREATE OR REPLACE MACRO month_of(m) AS coalesce(list_position(
    string_split('jan feb mar apr may jun jul aug sep oct nov dec', ' '), left(m, 3))::TEXT, m);
CREATE OR REPLACE MACRO dated(y, m, d, clock) AS if(
    y || ' ' || d SIMILAR TO '(\d\d|[12]\d{3}) \d\d?', on_clock(
    concat(if(len(y) = 4, '', if(y < '69', '20', '19')), y, '-', month_of(m), '-', d), clock),
    NULL);
CREATE OR REPLACE MACRO packed(text, size, form) AS if(len(text) IN (size - 1, size)
    AND year(try_strptime(lpad(text, size, '0'), form)) BETWEEN 1950 AND 2100,
    exact(epoch(try_strptime(lpad(text, size, '0'), form))), NULL);
CREATE OR REPLACE MACRO parts(text) AS regexp_extract(lower(text),
    '^(?:(?:mon|tue|wed|thu|fri|sat|sun)\w*[, ]+)?(\w+?)(?:st|nd|rd|th)?[-/., ]+'
    '(\w+?)(?:st|nd|rd|th)?[-/., ]+(\d+)\.?[t,\s]*(.*)$', ['a', 'b', 'c', 'clock']);
"""
_YEAR_FIRST = "if(len(p.a) = 4, dated(p.a, p.b, p.c, p.clock), NULL)"
_NUMBERS = {
    # A spreadsheet that shows 1.70E+12 has also saved only those digits.
    "numbers": r"if(time SIMILAR TO '\d\.\d{1,5}E\+\d\d', NULL, exact(time))",
    "decimal commas": r"if(time SIMILAR TO '-?\d+(,\d+)?', exact(replace(time, ',', '.')), NULL)",
    "thousands": r"if('E' IN time, NULL, exact(regexp_replace(time, ',(\d{3})\b', '\1', 'g')))",
}
# Each gives `time` as a number, or NULL.
_READINGS = _NUMBERS | {
    "year first": _YEAR_FIRST,
    "times of day": "on_clock('1970-1-1', lower(time))",
    "day first": f"coalesce({_YEAR_FIRST}, dated(p.c, p.b, p.a, p.clock))",
    "month first": f"coalesce({_YEAR_FIRST}, dated(p.c, p.a, p.b, p.clock))",
    "a short year first": "if(p.b < 'a', dated(p.a, p.b, p.c, p.clock), NULL)",
    **{
        form: f"packed(time, {size}, '{form}')"
        for size, rest in ((6, "%y"), (8, "%Y"), (12, "%Y%H%M"), (14, "%Y%H%M%S"))
        for form in (f"%d%m{rest}", f"%m%d{rest}")
    },
    "%d.%m": r"if(time SIMILAR TO '\d\d\.\d\d', exact(epoch(try_strptime(time, '%d.%m'))), NULL)",
    "mixed seconds and milliseconds": r"""if(time SIMILAR TO '1\d{9}(\d{3})?',
        exact(rpad(time, 13, '0')), NULL)""",
}
# Where the first fits every time, the others could only repeat it.
_REPEATS = {
    "numbers": ("decimal commas", "thousands"),
    "year first": ("day first", "month first", "a short year first"),
}
SAMPLE = 2000


def _formatted(time_format: str) -> str:
    form = time_format.replace("'", "''")
    return f"seconds(try_strptime(time, '{form}'), time)"


def moment_of(database: Any, time: str, time_format: str | None) -> Decimal:
    """One time from the settings, on the scale of the column that `create_moments` has read."""
    own = [_formatted(time_format)] if time_format and time_format not in _NUMBERS else []
    query = f"""SELECT coalesce({", ".join([*own, _YEAR_FIRST, "exact(time)"])})
        FROM (SELECT ? AS time, parts(time) AS p)"""
    if (moment := database.execute(query, [time]).fetchall()[0][0]) is None:
        raise UserError(f"Cannot read the time {time!r}. Write it like 2024-03-01, or as a number.")
    return Decimal(moment)


def create_moments(database: Any, column: str, time_format: str | None) -> None:
    """Makes the table `COLUMN_moments(time, moment)` from that column of `events`.

    Every reading that fits all the times must put them in the same order.
    """
    import duckdb

    database.execute(_MACROS)
    database.execute(
        f"""CREATE OR REPLACE TABLE distinct_times AS SELECT DISTINCT {column} AS time FROM events;
        CREATE OR REPLACE VIEW times AS SELECT time, parts(time) AS p FROM distinct_times;"""
    )
    readings = _READINGS
    if time_format in _NUMBERS:
        readings = {time_format: _READINGS[time_format]}
    elif time_format:
        readings = {time_format: _formatted(time_format)}
    failures, fitting = [], list[str]()
    for name, moment in readings.items():
        if any(name in _REPEATS.get(earlier, ()) for earlier in fitting):
            continue
        query = f"SELECT count(*), min(time) FROM (FROM times LIMIT ?) WHERE {moment} IS NULL"
        for rows in (SAMPLE, 1 << 62):  # most readings fail on a few
            try:
                [failure] = database.execute(query, [rows]).fetchall()
            except (duckdb.InvalidInputException, duckdb.BinderException) as error:
                raise UserError(f"`time_format` cannot be {time_format!r}: {error}") from None
            if failure[0]:
                failures.append((-rows, *failure))
                break
        else:
            fitting.append(name)
    if not fitting:
        raise UserError(
            f"Cannot read the time {min(failures)[2]!r}. Mend it, or set `time_format` under "
            "`sessions`, such as '%d/%m/%Y %H:%M'."
        )
    database.execute(
        f"CREATE TABLE {column}_moments AS SELECT time, {readings[fitting[0]]} AS moment FROM times"
    )
    for other in fitting[1:]:
        first, second = (f"dense_rank() OVER (ORDER BY {m})" for m in ("moment", readings[other]))
        query = (
            f"SELECT time FROM times JOIN {column}_moments USING (time) QUALIFY {first} != {second}"
        )
        for (example,) in database.execute(f"{query} ORDER BY time LIMIT 1").fetchall():
            raise UserError(
                f"Times such as {example!r} are ambiguous: they can be read as {fitting[0]} or as "
                f"{other}, in different orders. Set `time_format` under `sessions`, such as "
                "'%d/%m/%Y %H:%M', or to `numbers`, `thousands` or `decimal commas`."
            )
