"""Finds the files of a source, local or remote."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from w2v.errors import TemporaryError, UserError
from w2v.io.addresses import is_remote, redact
from w2v.io.files import WORKSPACE_MARKER
from w2v.io.source_file import NO_DATA, SourceFile

_OVER_HTTP = {"block_size": 0, "client_kwargs": {"trust_env": True}}  # no ranges; use any proxy


class Listing(list[SourceFile]):
    skipped: list[str]


def find_files(source: str | os.PathLike[str]) -> Listing:
    """The files of a path, folder, glob or URL. A remote folder costs one listing."""
    source = os.fspath(source)
    over_http = source.lower().startswith(("http://", "https://"))
    try:
        filesystem, path = fsspec.url_to_fs(source, **(_OVER_HTTP if over_http else {}))
        root, found = _matches(filesystem, path)
    except Exception as error:
        cause = redact(str(error), source)
        raise TemporaryError(
            f"Cannot reach {redact(source)}: {cause}. Check the address."
        ) from None
    listing = Listing()
    listing.skipped = []
    for path, info in sorted(found.items()):
        name = (
            _shown(filesystem.unstrip_protocol(path), source)
            if is_remote(source)
            else str(Path(path))
        )
        if info.get("mimetype") == "text/html" and not re.search(r"\.html?\b", path):
            raise UserError(f"{name} is a web page. Name a file, or a glob such as FOLDER/*.txt.")
        if path != root and (info["size"] == 0 or NO_DATA.search(path.removeprefix(root))):
            listing.skipped.append(name)
        else:
            listing.append(
                SourceFile(name, path, partial(filesystem.open, path), source, filesystem, info)
            )
    if not listing:
        skipped = f" but {Path(listing.skipped[0]).name} and the like" if listing.skipped else ""
        raise UserError(f"There is no file at {redact(source)}{skipped}. Check the path.")
    return listing


def _matches(filesystem: Any, path: str) -> tuple[str, dict[str, Any]]:
    """Where the source's own part of each path ends, and what the listing says of each file."""
    filesystem.invalidate_cache()
    if filesystem.isfile(path):
        return path, {path: filesystem.info(path)}
    root, matches, found = path, {path: {"type": "directory"}}, dict[str, Any]()
    if not filesystem.isdir(path):
        root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        matches = filesystem.glob(path, detail=True)
    for match, info in matches.items():
        if not isinstance(filesystem, LocalFileSystem):
            found |= (
                {match: info} if info["type"] == "file" else filesystem.find(match, detail=True)
            )
        elif not any(_is_workspace(up) for up in Path(match).parents if len(str(up)) > len(root)):
            found |= _walk(match, () if match == root else ("",))
    return root, found


def _walk(path: str, above: tuple[str, ...]) -> Iterator[tuple[str, dict[str, int]]]:
    """Follows links to folders, except in a circle. A folder that is skipped counts as empty."""
    if not os.path.isdir(path):
        yield path, {"size": os.path.getsize(path) if os.path.exists(path) else -1}
    elif above and (NO_DATA.search(f"/{Path(path).name}") or _is_workspace(Path(path))):
        yield path, {"size": 0}
    elif (real := os.path.realpath(path)) not in above:
        for name in os.listdir(path):
            yield from _walk(f"{path}/{name}", (*above, real))


def _is_workspace(folder: Path) -> bool:
    return (folder / WORKSPACE_MARKER).exists()


def _shown(address: str, source: str) -> str:
    """Addresses that differ only in what is blanked out must keep different names."""
    name, mark = redact(address, source), hashlib.sha256(address.encode()).hexdigest()[:8]
    return name if name == address else f"{name} ({mark})"


def single_file(source: str | os.PathLike[str], hint: str = "") -> SourceFile:
    """One of several in an archive is named like `glove.6B.zip/glove.6B.50d.txt`."""
    source = os.fspath(source)
    within = re.fullmatch(r"(?i)(.+\.(?:zip|tar|tar\.\w+|tgz))(/.+)", source)
    archive, member = within.groups() if within and not os.path.isdir(within[1]) else (source, "")
    try:
        files = [part for file in find_files(archive) for part in file.parts()]
    except UserError as error:
        raise UserError(f"{error} {hint}".strip()) from None
    if len(chosen := [file for file in files if member in ("", file.path)]) != 1:
        names = ", ".join(file.name for file in files[:5])
        raise UserError(f"{redact(archive)} holds {len(files)} files. Name one, such as: {names}")
    return chosen[0]
