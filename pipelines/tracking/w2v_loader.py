"""Goes into each logged model, and loads it with the archive of w2v that lies beside it."""

import sys
from pathlib import Path
from typing import Any


def _load_pyfunc(folder: str) -> Any:
    sys.path.insert(0, str(Path(__file__).with_name("w2v.zip")))
    from w2v import serving

    return serving._load_pyfunc(folder)
