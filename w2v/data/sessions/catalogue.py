"""The titles of items, from a table of products."""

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
            raise UserError(
                f"The `catalogue` {table.name} needs a header with the columns `{columns.item}` "
                f"and `{columns.label or 'title'}`. To name another, set `label`."
            )
        for batch in table.batches({"item": header.index(item), "title": header.index(title)}):
            titles.update(zip(batch["item"].to_pylist(), batch["title"].to_pylist(), strict=True))
    if not (found := {item: titles[item] for item in items if titles.get(item)}):
        raise UserError(
            f"The `catalogue` has a title for none of the items, such as {items[0]!r}. "
            "Spell the ids alike in both tables."
        )
    return found
