"""Has DuckDB read a delimited table's body, with the quoting that suits the whole file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from w2v.errors import UserError
from w2v.io.source_file import LONGEST_LINE

MOST_COLUMNS = 5000
QUOTED_CELL = r'"(?:[^"]|"")*"'
_SPARE = 8  # columns, for empty cells at the end of a row
_END = "\x02"  # DuckDB drops the rest of a file without a word if a quotation mark is left open


class Fit(NamedTuple):
    """How well one way of quoting suits a file."""

    rows: int
    ragged: int
    stray_quotes: int = 0  # rows that no program which quotes would write
    needless_quotes: int = 0  # quoted for no reason, in a column whose other text is not


class Delimited:
    """The lines of a table's body, copied as UTF-8 into the view `rows(line, c0, c1, ...)`."""

    def __init__(
        self,
        database: Any,
        name: str,
        blocks: Iterable[str],
        separator: str,
        width: int,
        folder: Path,
    ) -> None:
        if width > MOST_COLUMNS:
            raise UserError(f"{name} has over {MOST_COLUMNS:,} columns. Save only those needed.")
        self.database, self.name, self.separator, self.width = database, name, separator, width
        self.file, self.escapes = folder / "table", set[str]()
        with self.file.open("w", encoding="utf-8") as copy:
            for block in blocks:
                self.escapes |= {mark[0] for mark in ('"', '\\"') if mark in block}
                # DuckDB would skip an empty line, and lose count.
                copy.write(re.sub("(?m)^\n", " \n", block) if "\n\n" in f"\n{block}" else block)
            copy.write(f"\n{_END}\n")

    def open(self, quoted: bool | None, first_line: int, names: list[str]) -> None:
        """Quotation marks enclose cells unless the file reads better without."""
        self.first_line, self.names = first_line, names
        if not self.escapes or quoted is False:
            return self._view("")
        errors, fits = list[UserError](), dict[str, Fit]()
        for escape in [*sorted(self.escapes), *[""] * (quoted is None)]:
            settled = not escape and min((fit.ragged for fit in fits.values()), default=0) == 0
            if settled and self._is_ragged_without_quotes():
                break
            try:
                fits[escape] = self._fit(escape)
            except UserError as error:
                errors.append(error)
        plain = fits.pop("", None)
        escape = min(fits, key=lambda escape: fits[escape].ragged, default="")
        if not escape and (plain is None or plain.ragged):
            raise errors[0]
        if escape and plain and plain.ragged <= fits[escape].ragged:
            swallows, tabs = plain.rows > fits[escape].rows, self.separator == "\t"
            if swallows and self.width > 1 and not (tabs or plain.ragged < fits[escape].ragged):
                raise UserError(
                    f"In {self.name}, some lines may be whole rows or part of one quoted cell. "
                    "Set `quoted` to false or to true."
                )
            untidy = plain.stray_quotes or (tabs and plain.needless_quotes)
            if plain.ragged < fits[escape].ragged or (self.width > 1 if swallows else untidy):
                escape = ""
        self._view(escape)

    def _view(self, escape: str) -> None:
        self.escape, names = escape, [f"c{at}" for at in range(self.width + _SPARE)]
        longest = min(4 * LONGEST_LINE, self.file.stat().st_size + 1024)
        path, quote = str(self.file).replace("'", "''"), '"' * bool(escape)
        self.database.execute(
            f"""SET enable_progress_bar = false; CREATE OR REPLACE TEMP VIEW rows AS
            SELECT row_number() OVER () + {self.first_line - 1} AS line, * FROM read_csv(
                '{path}', auto_detect=false, header=false, parallel=false, new_line='\\n',
                sep='{self.separator}', quote='{quote}', escape='{escape}',
                columns={dict.fromkeys(names, "VARCHAR")}, null_padding=true, nullstr=chr(1),
                max_line_size={longest}, buffer_size={longest + 1024})"""
        )

    def _fit(self, escape: str) -> Fit:
        self._view(escape)
        cells = [f"trim(c{at})" for at in range(self.width)]
        spare = [f"c{self.width + at}" for at in range(_SPARE)]
        line = f"concat_ws('{self.separator}', {', '.join(cells + spare)})"
        cell, between = f'({QUOTED_CELL}|[^"{self.separator}]*)', f"[{self.separator}]"
        stray = f"""{line} LIKE '%"%' AND NOT {line} SIMILAR TO '{cell}({between}{cell})*'"""
        needless = [
            f"""bool_or({c} SIMILAR TO '"[^",]*"')
            AND bool_or({c} NOT LIKE '"%' AND NOT {c} SIMILAR TO '[-+.\\de]*|NA|{_END}')"""
            for c in cells
        ]
        quotes = "" if escape else f", count_if({stray}), {' OR '.join(needless)}"
        query = f"SELECT max_by(c0, line), count(*), count_if({self._ragged}) {quotes} FROM rows"
        [[last, *counts]] = [row.values() for b in self._batches(query) for row in b.to_pylist()]
        if last != _END:
            raise self._unclosed(counts[0])
        return Fit(*(count or 0 for count in counts))

    def _is_ragged_without_quotes(self) -> bool:
        """Stops at the first such row, so that a huge broken file is refused quickly."""
        self._view("")
        with suppress(UserError):
            return any(self._batches(f"SELECT line FROM rows WHERE {self._ragged} LIMIT 1"))
        return True

    @property
    def _ragged(self) -> str:
        uneven = f"c{self.width - 1} IS NULL OR {self._beyond} != ''"
        return f"({uneven}) AND {self._whole} NOT IN ('', '{_END}')"

    @property
    def _beyond(self) -> str:
        return f"trim(concat({', '.join(f'c{self.width + at}' for at in range(_SPARE))}))"

    @property
    def _whole(self) -> str:
        return f"trim(concat({', '.join(f'c{at}' for at in range(self.width + _SPARE))}))"

    @property
    def _reordered(self) -> str:
        """Whether a row is the header in another order, as in files that were joined."""
        if len(set(self.names)) < 2:
            return "false"
        names = ", ".join("'" + name.replace("'", "''") + "'" for name in self.names)
        cells = ", ".join(f"c{at}" for at in range(len(self.names)))
        other = f"[{cells}] != [{names}] AND list_sort([{cells}]) = list_sort([{names}])"
        return f"if(c0 IN ({names}), {other}, false)"

    def cells(self, positions: list[int]) -> Iterator[Any]:
        """Arrow batches of `line`, `empty`, and these columns. A short row ends in empty cells."""
        columns = ", ".join(
            f"coalesce(c{at}, '') AS \"{place}\"" for place, at in enumerate(positions)
        )
        query = f"""SELECT line, {self._whole} = '' AS empty, {columns},
            c0 = '{_END}' AS last, {self._beyond} != '' AS long,
            {self._reordered} AS reordered FROM rows"""
        rows = 0
        for batch in self._batches(query):
            if (long := batch.filter(batch["long"])).num_rows:
                raise self._too_long(long["line"][0].as_py())
            if (other := batch.filter(batch["reordered"])).num_rows:
                raise UserError(
                    f"{self.name}, line {other['line'][0]}, is the header in another order. "
                    "Save the rows from there on as a file of their own."
                )
            rows, ended = rows + len(batch), batch["last"][-1].as_py()
            yield batch.drop_columns(["last", "long", "reordered"]).slice(0, len(batch) - ended)
        if not rows or not ended:
            raise self._unclosed(rows)

    def _batches(self, query: str) -> Iterator[Any]:
        import duckdb

        try:
            yield from filter(len, self.database.sql(query).to_arrow_reader(1 << 14))
        except (duckdb.Error, OSError) as error:
            line = int(found[1]) if (found := re.search(r"Line: (\d+)", str(error))) else 1
            if "Expected Number of Columns" in str(error):
                raise self._too_long(self.first_line + line - 1) from None
            if found or "line size" in str(error):
                raise self._unclosed(line - 1) from None
            raise

    def _too_long(self, line: int) -> UserError:
        return UserError(
            f"{self.name}, line {line}, has more cells than the {self.width} columns. "
            "Put quotation marks around cells that contain the separator, or set `separator`."
        )

    def _unclosed(self, rows: int) -> UserError:
        return UserError(
            f"{self.name}: a quoted cell near line {self.first_line + rows} does not end. "
            "Mend its quotation marks, or if they are only text, set `quoted: false`."
        )
