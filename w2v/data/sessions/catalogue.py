"""Tables of products: their titles, or only their ids."""

import os

from w2v.data.sessions.settings import SessionSettings
from w2v.errors import UserError
from w2v.io.layout import first_row, plain_name
from w2v.io.reading import Reading
from w2v.io.sources import find_files
from w2v.io.tables import Tables

_IDS = ("item", "itemid", "productid", "sku", "id")
_TITLES = ("title", "name", "productname", "label", "description")


def read_titles(settings: SessionSettings, items: list[str]) -> dict[str, str]:
    """The columns have the names under `sessions`, or else usual ones."""
    columns, titles = settings.sessions, dict[str, str]()
    ids = [plain_name(columns.item), *_IDS]
    names = [plain_name(columns.label)] if columns.label else _TITLES
    tables = Tables(Reading(encoding=settings.encoding), find_header=first_row({*ids}.intersection))
    for table in tables.of(find_files(settings.catalogue or "")):
        header = list(map(plain_name, table.names))
        item, title = (next((n for n in known if n in header), None) for known in (ids, names))
        if item is None or title is None:
            lacking = columns.item if item is None else columns.label or "title"
            raise UserError(f"The `catalogue` {table.name} needs a header that names `{lacking}`.")
        for batch in table.batches({"item": header.index(item), "title": header.index(title)}):
            titles.update(zip(batch["item"].to_pylist(), batch["title"].to_pylist(), strict=True))
    if not (found := {item: titles[item] for item in items if titles.get(item)}):
        raise UserError(
            f"The `catalogue` has a title for none of the items, such as {items[0]!r}. "
            "Spell the ids alike in both tables."
        )
    return found


def read_ids(path: str | os.PathLike[str], column: str) -> list[str]:
    """From a list of ids, or from a table whose header names that column or a usual one."""
    known, ids = [plain_name(column), *_IDS], list[str]()
    for table in Tables(find_header=first_row({*known}.intersection)).of(find_files(path)):
        header = list(map(plain_name, table.names))
        if not header and table.width > 1:
            raise UserError(f"{table.name} has several columns. Head the one with ids `{column}`.")
        at = next((header.index(name) for name in known if name in header), 0)
        ids += [each for batch in table.batches({"item": at}) for each in batch["item"].to_pylist()]
    return ids
