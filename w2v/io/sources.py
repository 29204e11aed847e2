"""Finding and opening files, local or remote, compressed or not."""

import hashlib
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

import fsspec
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression
from zstandard import ZstdError

from w2v.errors import TemporaryError, UserError
from w2v.io.addresses import is_remote, redact
from w2v.io.files import WORKSPACE_MARKER

_DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, ZstdError)
_VERSION_FIELDS = ("ETag", "etag", "mtime", "LastModified", "Last-Modified", "modify")


@dataclass(frozen=True)
class SourceFile:
    name: str  # safe to show
    path: str = field(repr=False)
    source: str = field(repr=False)
    filesystem: Any = field(repr=False)
    member: str | None = None  # within a zip archive
    listed: Any = field(default=None, repr=False, compare=False)  # what a remote listing said

    @property
    def _plain_name(self) -> str:
        name = self.member or self.path
        return (name.partition("?")[0] if is_remote(name) else name).lower()

    @property
    def suffix(self) -> str:
        """The ending that tells the format: `.csv` for `orders.CSV.gz`."""
        name = PurePosixPath(self._plain_name)
        return (name.with_suffix("") if infer_compression(name.name) else name).suffix

    def stamp(self, as_listed: bool = False) -> str:
        """Starts with the size and changes when the file does. Cheap, if the store has versions."""
        with self._explained():
            if isinstance(self.filesystem, LocalFileSystem):
                stat = os.stat(self.path)
                return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            info = self.listed if as_listed else None
            if not (info and _version(info)):
                self.filesystem.invalidate_cache()
                info = self.filesystem.info(self.path)
        return f"{info.get('size') or 0} {_version(info) or self.digest()}"

    def digest(self) -> str:
        """Of the content and the ending, which sets the format."""
        with self.stored() as stream:
            content = hashlib.sha256(self.suffix.encode())
            while block := stream.read(1 << 20):
                content.update(block)
        return content.hexdigest()

    def parts(self) -> list["SourceFile"]:
        """The visible members of a zip archive, or else the file itself."""
        if not self._plain_name.endswith(".zip"):
            return [self]
        with self.stored() as stored, zipfile.ZipFile(stored) as archive:
            names = sorted(name for name in archive.namelist() if not name.endswith("/"))
        visible = [name for name in names if not _hidden(PurePosixPath(name))]
        return [replace(self, name=f"{self.name}/{name}", member=name) for name in visible]

    @contextmanager
    def stored(self) -> Iterator[IO[bytes]]:
        with self._explained(), self.filesystem.open(self.path, "rb") as stored:
            yield stored

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            stream = stack.enter_context(self.stored())
            if self.member:
                stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
            if compression := infer_compression(self._plain_name):
                stream = stack.enter_context(compr[compression](stream, mode="rb"))
            yield stream

    @contextmanager
    def text(self, encoding: str = "utf-8", newline: str | None = None) -> Iterator[IO[str]]:
        with self.binary() as stream:
            try:
                codec = "utf-8-sig" if encoding == "utf-8" else encoding
                yield io.TextIOWrapper(stream, codec, newline=newline)
            except UnicodeError:
                raise self.not_text(encoding) from None

    def not_text(self, encoding: str) -> UserError:
        return UserError(
            f"{self.name} is not {encoding} text: it is binary, or in another encoding. "
            "Save it as UTF-8 text, or give a corpus the `encoding` setting, such as cp1252."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            # Remote stores raise errors of their own, which may quote the credentials.
            if not isinstance(error, _DAMAGE) and not is_remote(self.source):
                raise
            cause = redact(str(error), self.source)
            raise (TemporaryError if is_remote(self.source) else UserError)(
                f"Cannot read {self.name}: {cause}. Check that it is whole and readable."
            ) from None


def _version(info: dict[str, Any]) -> str:
    return next((str(info[name]) for name in _VERSION_FIELDS if info.get(name)), "")


def _hidden(path: PurePosixPath) -> bool:
    return any(part.startswith((".", "~$")) or part in _LITTER for part in path.parts)


_LITTER = ("__MACOSX", "_SUCCESS", "Thumbs.db", "desktop.ini", "w2v.yaml")


def _files_below(path: str, above: tuple[str, ...] = ()) -> list[str]:
    """Follows links to folders, except those that lead in a circle."""
    if not os.path.isdir(path):
        return [path]
    if (real := os.path.realpath(path)) in above or (above and _is_workspace(path)):
        return []
    names = [name for name in os.listdir(path) if not _hidden(PurePosixPath(name))]
    return [file for name in names for file in _files_below(f"{path}/{name}", (*above, real))]


def _is_workspace(folder: str) -> bool:
    return os.path.exists(f"{folder}/{WORKSPACE_MARKER}")


def _matches(filesystem: Any, path: str) -> dict[str, Any]:
    """Each file, with what its listing says. A remote folder costs one listing."""
    local = isinstance(filesystem, LocalFileSystem)
    filesystem.invalidate_cache()
    if filesystem.isfile(path):
        return {path: None}
    if filesystem.isdir(path):
        root, matches = path, {path: {"type": "directory"}}
    else:
        root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        matches = filesystem.glob(path, detail=True)
    found: dict[str, Any] = {}
    for match, info in matches.items():
        if not local:
            found |= (
                {match: info} if info["type"] == "file" else filesystem.find(match, detail=True)
            )
        elif not any(_is_workspace(folder) for folder in _folders_between(root, match)):
            found |= dict.fromkeys(_files_below(match))
    visible = (file for file in found if not _hidden(PurePosixPath(file.removeprefix(root))))
    return {file: found[file] for file in sorted(visible)}


def _folders_between(root: str, path: str) -> Iterator[str]:
    while len(path) > len(root):
        yield path
        path = path.rpartition("/")[0]


def _shown(address: str, source: str) -> str:
    """Addresses that differ only in what is blanked out must keep different names."""
    name = redact(address, source)
    return (
        name if name == address else f"{name} ({hashlib.sha256(address.encode()).hexdigest()[:8]})"
    )


def find_files(source: str | os.PathLike[str]) -> list[SourceFile]:
    """The files of a path, folder, glob or URL, without hidden files and w2v workspaces."""
    source = os.fspath(source)
    try:
        filesystem, path = fsspec.url_to_fs(source)
        paths = _matches(filesystem, path)
    except Exception as error:
        cause = redact(str(error), source)
        raise TemporaryError(
            f"Cannot reach {redact(source)}: {cause}. Check the address."
        ) from None
    if not paths:
        raise UserError(f"There is no file at {redact(source)}. Check the path.")
    if is_remote(source):
        names = [_shown(filesystem.unstrip_protocol(path), source) for path in paths]
    else:
        names = [str(Path(path)) for path in paths]
    return [
        SourceFile(name, path, source, filesystem, listed=paths[path])
        for name, path in zip(names, paths, strict=True)
    ]


def single_file(source: str | os.PathLike[str], hint: str = "") -> SourceFile:
    try:
        files = [part for file in find_files(source) for part in file.parts()]
    except UserError as error:
        raise UserError(f"{error} {hint}".strip()) from None
    if len(files) != 1:
        raise UserError(f"{redact(os.fspath(source))} holds {len(files)} files. Name one.")
    return files[0]
