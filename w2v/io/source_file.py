"""Opens one file of a source: unpacks it, decodes it, and notices when it is not whole."""

import codecs
import hashlib
import io
import lzma
import os
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from fsspec.compression import compr
from fsspec.utils import infer_compression

from w2v.errors import TemporaryError, UserError
from w2v.io.addresses import is_remote, redact

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LONGEST_LINE = 1 << 24  # characters, of a table or a list
# Hidden files, editors' backups, unfinished downloads and the markers of data lakes.
NO_DATA = re.compile(
    r"/(\.|~\$|#.*#$|(__MACOSX|Thumbs\.db|desktop\.ini|w2v\.yaml)(/|$)"
    r"|_(SUCCESS|(common_)?metadata|(committed|started)_.*|delta_log|temporary|spark_metadata)(/|$))"
    r"|(~|\.(bak|old|orig|swp|tmp|crc|part|filepart|crdownload)|:Zone\.Identifier|_\$folder\$)$",
    re.IGNORECASE,
)
_DAMAGE = OSError | EOFError | RuntimeError | zipfile.BadZipFile | tarfile.TarError
_BAD_COMPRESSION = lzma.LZMAError | zlib.error | zstd.ZstdError
_VERSION_FIELDS = ("ETag", "etag", "mtime", "LastModified", "Last-Modified", "modify")


@dataclass(frozen=True)
class SourceFile:
    name: str  # safe to show
    path: str = field(repr=False)  # whose endings tell its compression and format
    open: Callable[[], Any] = field(repr=False, compare=False)
    source: str = field(default="", repr=False)
    filesystem: Any = field(default=None, repr=False)
    listed: Any = field(default=None, repr=False, compare=False)  # what its listing said

    @property
    def _endings(self) -> tuple[str, str | None]:
        path = (self.path.partition("?")[0] if is_remote(self.path) else self.path).lower()
        name = PurePosixPath(re.sub(r"\.t(gz|xz|bz2)$", r".tar.\1", path))
        compression = infer_compression(name.name) if name.suffix != ".zip" else None
        return (name.with_suffix("") if compression else name).suffix, compression

    @property
    def suffix(self) -> str:
        """The ending that tells the format: `.csv` for `orders.CSV.gz`."""
        return self._endings[0]

    def stamp(self, as_listed: bool = False) -> str:
        """Starts with the size and changes when the file does. Cheap, if the store has versions."""
        with self._explained():
            if "file" in self.filesystem.protocol:
                stat = os.stat(self.path)
                return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            if not (as_listed and _version(info := self.listed)):
                self.filesystem.invalidate_cache()
                info = self.filesystem.info(self.path)
        return f"{info.get('size') or 0} {_version(info) or self.digest()}"

    def digest(self) -> str:
        """Of the content and the ending, which sets the format."""
        content = hashlib.sha256(self.suffix.encode())
        with self._explained(), self.open() as stream:
            while block := stream.read(1 << 20):
                content.update(block)
        return content.hexdigest()

    def parts(self) -> list["SourceFile"]:
        """The data in an archive, which stays open as long as they live; or the file itself."""
        if self.suffix not in (".zip", ".tar"):
            return [self]
        with self._explained():
            stream = self._unpacked(ExitStack(), seekable=True)
            if self.suffix == ".zip":
                zipped = zipfile.ZipFile(stream)
                files = sorted(
                    (m for m in zipped.infolist() if m.file_size), key=lambda m: m.filename
                )
                members = {m.filename: partial(zipped.open, m) for m in files}
            else:
                tar: Any = tarfile.TarFile(fileobj=stream)
                members = {
                    m.name: partial(tar.extractfile, m) for m in tar if m.isfile() and m.size
                }
                if len(rest := stream.read()) < tarfile.BLOCKSIZE or any(rest):
                    raise EOFError("the archive has no proper end")
        paths = {f"/{PurePosixPath(name)}": member for name, member in members.items()}
        return [
            replace(self, name=self.name + path, path=path, open=member)
            for path, member in paths.items()
            if not NO_DATA.search(path)
        ]

    def _unpacked(self, stack: ExitStack, seekable: bool) -> Any:
        stream, compression = stack.enter_context(self.open()), self._endings[1]
        if seekable and is_remote(self.path):  # a web server may have no ranges
            remote, stream = stream, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(remote, stream)
            stream.seek(0)
        if compression == "zstd":  # with the largest window, which `--long=31` needs
            return zstd.ZstdFile(stream, options={zstd.DecompressionParameter.window_log_max: 31})
        return stack.enter_context(compr[compression](stream, mode="rb")) if compression else stream

    @contextmanager
    def binary(self, seekable: bool = False) -> Iterator[IO[bytes]]:
        with self._explained(), ExitStack() as stack:
            yield self._unpacked(stack, seekable)

    def blocks(
        self, encoding: str = "utf-8", size: int = 1 << 20, raw: bool = False
    ) -> Iterator[str]:
        """Its text. Unless `raw`, with no byte-order mark, and with line feeds for line ends."""
        decoder: Any = codecs.getincrementaldecoder(
            "utf-8-sig" if encoding == "utf-8" and not raw else encoding
        )()
        decoder, line = io.IncrementalNewlineDecoder(decoder, translate=not raw), 1
        with self.binary() as stream:
            start = data = stream.read(size)
            if start.startswith(codecs.BOM_UTF8) and not encoding.startswith("utf-8"):
                raise UserError(
                    f"{self.name} is marked as UTF-8, and `encoding` is {encoding}. "
                    "Save all the files as UTF-8, and remove the setting."
                )
            while True:
                try:
                    text = decoder.decode(data, final=not data)
                    if (at := text.find("\0")) >= 0:
                        before = text[:at].encode()
                        raise UnicodeDecodeError(encoding, before, len(before), len(before), "")
                except UnicodeError as error:
                    raise self._not_text(encoding, line, start, error) from None
                yield text if raw else text.replace("\ufeff", "")  # joined files have several marks
                if not data:
                    return
                line, data = line + text.count("\n"), stream.read(size)

    def whole_lines(self, encoding: str = "utf-8", raw: bool = False) -> Iterator[str]:
        """Blocks of its text that end where a line does."""
        rest, line = "", 1
        for block in self.blocks(encoding, raw=raw):
            lines, end, more = block.rpartition("\n")
            if len(rest) + len(block.partition("\n")[0]) > LONGEST_LINE:
                raise UserError(
                    f"{self.name}, line {line}, has over {LONGEST_LINE:,} characters. "
                    "Break it into shorter rows, or save long prose as a .txt file."
                )
            if end:
                yield rest + lines + end
            rest, line = more if end else rest + more, line + block.count("\n")
        if rest:
            yield rest

    def _not_text(self, encoding: str, line: int, start: bytes, error: Any) -> UserError:
        before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
        cure = (
            "Mend that line, or save the file as UTF-8. If every file has another encoding, "
            "set `encoding`."
        )
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and "16" not in encoding:
            cure = "It is marked as UTF-16: save it as UTF-8, or set `encoding: utf-16`."
        elif b"\0" in start:
            cure = "It is binary, or UTF-16. Save it as UTF-8, or end its name as its format does."
        line += before.count(b"\n")
        return UserError(f"{self.name} is not {encoding} text, on line {line}. {cure}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            # Remote stores raise errors of their own, which may quote the credentials.
            if not (remote := is_remote(self.source)) and not isinstance(
                error, _DAMAGE | _BAD_COMPRESSION
            ):
                raise
            cause = redact(str(error), self.source)
            raise (TemporaryError if remote else UserError)(
                f"Cannot read {self.name}: {cause}. Check that it is whole and readable."
            ) from None


def _version(info: dict[str, Any]) -> str:
    return next((str(info[name]) for name in _VERSION_FIELDS if info.get(name)), "")
