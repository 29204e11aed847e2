"""A corpus that needs no download: the docstrings of some installed libraries."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pipelines.workspace.folder import Workspace
from w2v.io.files import writing

PACKAGES = ("numpy", "pandas", "scipy", "sklearn", "torch")
SHOWCASE = ("gpu", "matrix", "mean")
_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)


def _paragraphs() -> Iterator[str]:
    for package in PACKAGES:
        spec = find_spec(package)
        assert spec is not None, "each of them is a dependency"
        root = Path(str(spec.origin)).parent
        for file in sorted(root.rglob("*.py")):
            if not {"tests", "testing"} & set(file.relative_to(root).parts):
                for docstring in _DOCSTRING.findall(file.read_text("utf-8", errors="replace")):
                    yield from (" ".join(part.split()) for part in re.split(r"\n\s*\n", docstring))


def project(workspace: Workspace) -> dict[str, Any]:
    text = workspace / "sample" / "docstrings.txt"
    if not text.exists():
        workspace.create()
        with writing(text) as file:
            # Many paragraphs are pasted from one docstring to the next.
            file.write("\n".join(dict.fromkeys(_paragraphs())).encode())
    analogies = Path(__file__).with_name("analogies.txt")
    return {
        "corpora": {"sample": {"source": str(text), "benchmarks": str(analogies), "epochs": 15}},
        "variants": {"sgns": {}, "cbow": {"architecture": "cbow"}},
    }
