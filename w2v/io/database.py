"""DuckDB, which reads tables, and does the counting and sorting that may not fit in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

MEMORY_LIMIT = "600MB"


def _connect(spill: str) -> Any:
    import duckdb  # plain text never needs it

    config: dict[str, Any] = {
        "memory_limit": MEMORY_LIMIT,
        "temp_directory": spill,
        "autoinstall_known_extensions": False,
        "threads": 2,  # each takes its own share of the memory
    }
    return duckdb.connect(config=config)


@cache
def streaming_database() -> Any:
    """Shared, since connecting takes longer than reading a small table. Use a cursor of it."""
    return _connect(spill="")


@contextmanager
def spilling_database(folder: Path) -> Iterator[Any]:
    with tempfile.TemporaryDirectory(dir=folder) as spill, _connect(spill) as database:
        database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        yield database
