"""Finds the data files that a user's code may read, from the strings in it.

A file too many costs a needless run, and one too few a stale result. So all that fits is taken.
"""

import ast
import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

_DATA_NAME = re.compile(
    r"\.(txt|[ct]sv|jsonl?|ya?ml|toml|parquet|feather|xlsx?|np[yz]|pkl|pickle|joblib"
    r"|db|sqlite3?|duckdb|model|dict)(\.(gz|bz2|xz|zst|zip))?$",
    re.IGNORECASE,
)
_BLANK = re.compile(r"\{[^{}]*\}|%\d*[sd]|^(?=\.\w+$)")  # the last, as in name + ".csv"
_SAVING = re.compile(r"save\w*|dump|(to|write)_(csv|json|parquet|feather|excel|pickle|table)")
_WRITING_MODE = re.compile(r"[wax][bt]?")
LONGEST_NAME = 200
DEEPEST = 3  # folders that are joined one by one, as in Path("a") / "b" / "c"


def data_files(modules: list[list[ast.AST]], places: list[Path]) -> list[Path]:
    """Those in these places, or in folders that the code names. A module's outputs are left out.

    The computed part of a name, as in f"pairs-{language}.csv", stands for anything.
    """
    patterns, written, read = set[str](), set[str](), set[str]()
    for nodes in modules:  # what one module writes, another may read
        writing = (part for node in nodes for part in _written(node))
        own, outputs = _patterns(nodes), _patterns(n for part in writing for n in ast.walk(part))
        patterns, written, read = patterns | own, written | outputs, read | own - outputs
    names = set(filter(_DATA_NAME.search, patterns))
    if not names:
        return []
    folders = _folders(places, patterns - names | set(map(os.path.dirname, names)))

    def matches(wanted: set[str]) -> set[Path]:
        forms = {form for name in wanted for form in (name, os.path.basename(name))}
        found = (at / name for at in folders for f in forms for name in glob.glob(f, root_dir=at))
        return {Path(os.path.normpath(file)) for file in found if file.is_file()}

    read &= names
    spelt_out = {name for name in read if "*" not in os.path.basename(name)}
    return sorted(matches(spelt_out) | matches(read) - matches(names & written))


def _folders(places: list[Path], names: set[str]) -> set[Path]:
    """The places, and the folders that these names lead to from there."""
    steps = {form for name in names for form in (name, name.lstrip("*/")) if form.strip("./")}
    found, newest = set(places), set(places)
    for _ in range(DEEPEST):
        newest = set(filter(os.path.isdir, (at / step for at in newest for step in steps))) - found
        found |= newest
    return found


def _patterns(nodes: Iterable[ast.AST]) -> set[str]:
    """The strings that could be paths, with a star for each part that is filled in."""
    texts, pieces = set(), set[ast.AST]()
    for node in nodes:  # a node comes before its children
        if isinstance(node, ast.JoinedStr):
            pieces.update(node.values)
            parts = (str(p.value) if isinstance(p, ast.Constant) else "*" for p in node.values)
            texts.add("".join(parts))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in pieces:
            texts.add(node.value)
    paths = (text for text in texts if text.isprintable() and len(text) <= LONGEST_NAME)
    return {_BLANK.sub("*", os.path.expanduser(path)).replace("[", "[[]") for path in paths}


def _written(node: ast.AST) -> list[ast.expr]:
    """If it is a call that writes a file, the parts of it that name that file."""
    if not isinstance(node, ast.Call):
        return []
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
    if name in ("write_text", "write_bytes"):
        return [node.func]
    if name == "open":
        return [node] if any(map(_WRITING_MODE.fullmatch, _patterns(arguments))) else []
    return arguments if _SAVING.fullmatch(name) else []
