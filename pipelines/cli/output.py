"""Printing. Users' words stay text: they are neither markup nor terminal commands."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from evaluation.leaderboard import Leaderboard

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _console(stderr: bool = False) -> Console:
    width = None if sys.stdout.isatty() else 1000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def _plain(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str = "", style: str | None = None) -> None:
    _console().print(_plain(text), style=style, soft_wrap=True)


def remark(text: str) -> None:
    """Beside the results, so that a program which reads those need not skip it."""
    _console(stderr=True).print(_plain(text), style="dim", soft_wrap=True)


def complain(text: str, kind: str = "Error") -> None:
    style = "red" if kind == "Error" else "yellow"
    _console(stderr=True).print(_plain(f"{kind}: {text}"), style=style, soft_wrap=True)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage(), "Warning")


@contextmanager
def library_warnings() -> Iterator[None]:
    """Prints the library's warnings as they come, which otherwise reach only Dagster's log."""
    library, handler = logging.getLogger("w2v"), _Warnings(logging.WARNING)
    library.addHandler(handler)
    try:
        yield
    finally:
        library.removeHandler(handler)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> None:
    """The first `words` columns are text, and the rest numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, name in enumerate(header):
        table.add_column(_plain(name), justify="left" if at < words else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    _console().print(table)


def print_leaderboard(board: "Leaderboard") -> None:
    from evaluation.leaderboard import LEGEND

    rows = [
        [candidate.name, *map(str, cells), f"{candidate.seconds:.1f}" if candidate.seconds else ""]
        for candidate, cells in board.rows + board.baselines
    ]
    print_table(["variant", *board.columns, "seconds"], rows)
    say(LEGEND, "dim")
