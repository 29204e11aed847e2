"""DuckDB, for the counting and sorting that may not fit in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MEMORY_LIMIT = "600MB"


@contextmanager
def spilling_database(folder: Path) -> Iterator[Any]:
    import duckdb  # plain text never needs it

    with tempfile.TemporaryDirectory(dir=folder) as spill:
        config: dict[str, Any] = {
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
            "threads": 2,  # each takes its own share of the memory
        }
        with duckdb.connect(config=config) as database:
            database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield database
