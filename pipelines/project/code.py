"""Finds the files of a user's function, so that an edit to any of them counts as a change."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipelines.project.data_files import data_files

_INSTALLED = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]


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
    data = data_files(list(map(_nodes, mine)), places)
    return list(map(str, [*code, *data]))


def _nodes(file: Path) -> list[ast.AST]:
    """Importing the file will report any error in it."""
    with suppress(SyntaxError, ValueError):
        return list(ast.walk(ast.parse(file.read_bytes())))
    return []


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
