"""Finds the files of a user's function, so that an edit to any of them counts as a change."""

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_INSTALLED = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
_DATA_NAME = re.compile(r"[^\n\0]{1,200}\.(txt|[ct]sv|jsonl?|parquet|xlsx|npy|model|dict)(\.gz)?")
_WRITES = re.compile(r"'[wax]b?'|\.(write|to_|save)\w*\(")


def source_files(function: str) -> list[str]:
    """The file of `module:function`, and of all that it imports, except installed packages.

    The data files that those name come last. Nothing is run: names are read from the source.
    """
    module = function.partition(":")[0]
    everywhere = [Path(folder).absolute() for folder in sys.path]
    own = [folder for folder in everywhere if not any(map(folder.is_relative_to, _INSTALLED))]
    found = dict(_files(module, everywhere))
    pending = list(found)
    while pending:
        name = pending.pop()
        for imported in _imports(name, found[name]):
            for other, file in _files(imported, own):
                if other not in found and other.partition(".")[0] != "w2v":
                    found[other] = file
                    pending.append(other)
    code = [found[name] for name in sorted(found)]
    mine = [file for file in code if not any(map(file.is_relative_to, _INSTALLED))]
    places = [*dict.fromkeys([*(file.parent for file in mine), Path.cwd()])]
    data = {place / name for file in mine for name in _data_names(file) for place in places}
    return list(map(str, [*code, *sorted(filter(os.path.isfile, data))]))


def _nodes(file: Path) -> list[ast.AST]:
    """Importing the file will report any error in it."""
    with suppress(SyntaxError, ValueError):
        return list(ast.walk(ast.parse(file.read_bytes())))
    return []


def _data_names(file: Path) -> set[str]:
    """Its strings that look like names of data files, but for those in a call that writes."""

    def names(nodes: Iterable[ast.AST]) -> set[str]:
        strings = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
        return set(filter(_DATA_NAME.fullmatch, strings))

    nodes = _nodes(file)
    calls = (node for node in nodes if isinstance(node, ast.Call))
    writing = (call for call in calls if _WRITES.search(ast.unparse(call)))
    return names(nodes) - names(node for call in writing for node in ast.walk(call))


def _files(module: str, folders: list[Path]) -> Iterator[tuple[str, Path]]:
    """The module's file, and those of the packages around it."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        stem = "/".join(parts[:depth])
        places = (
            folder / name for folder in folders for name in (f"{stem}/__init__.py", f"{stem}.py")
        )
        if file := next(filter(Path.is_file, places), None):
            yield ".".join(parts[:depth]), file


def _imports(module: str, file: Path) -> Iterator[str]:
    """Names that may be modules."""
    package = module.split(".")[: None if file.stem == "__init__" else -1]
    for node in _nodes(file):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += filter(None, [node.module])
            yield from (".".join([*base, alias.name]) for alias in node.names)
