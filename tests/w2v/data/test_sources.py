"""Files that are cut off, packed, remote or mixed with litter."""

import bz2
import gzip
import io
import lzma
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

import w2v
from tests.corpora import prepare
from tests.w2v.data.test_reading import FRAME, LINES, PROSE, TOKENS, read, zipped
from w2v.io.source_file import zstd
from w2v.io.sources import find_files

LONG = " ".join(map(str, np.random.default_rng(0).integers(10**6, size=60_000))).encode()


def tarred(**members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


PACKERS = {
    "a.gz": gzip.compress,
    "a.bz2": bz2.compress,
    "a.xz": partial(lzma.compress, preset=0),
    "a.zst": zstd.compress,
    "a.zip": lambda text: zipped(a=text),
    "a.tar": lambda text: tarred(a=text),
    "a.tar.gz": lambda text: gzip.compress(tarred(**{"./a": text, "./._a": b"\0"})),
    "a.tgz": lambda text: gzip.compress(tarred(a=text)),
}


@pytest.mark.parametrize("name", PACKERS)
def test_every_packing_is_read_whole_or_refused(tmp_path, name):
    (tmp_path / name).write_bytes(PACKERS[name](PROSE))
    assert read(tmp_path / name) == TOKENS
    whole = PACKERS[name](LONG)
    for size in (len(whole) // 2, len(whole.rstrip(b"\0")) - 1):
        (tmp_path / name).write_bytes(whole[:size])
        with pytest.raises(w2v.UserError, match="Check that it is whole"):
            read(tmp_path / name)


def test_a_tar_archive_that_ends_between_two_members_is_refused(tmp_path):
    (tmp_path / "a.tar").write_bytes(tarred(a=PROSE, b=PROSE)[:1024])
    with pytest.raises(w2v.UserError, match="no proper end"):
        read(tmp_path / "a.tar")


def test_zstandard_with_the_longest_window(tmp_path):
    # A frame that declares a window of 2^31 bytes, with one block that is stored as it is.
    block = (len(PROSE) << 3 | 1).to_bytes(3, "little") + PROSE
    (tmp_path / "a.zst").write_bytes(b"\x28\xb5\x2f\xfd\0" + bytes([21 << 3]) + block)
    assert read(tmp_path / "a.zst") == TOKENS


def test_backups_markers_and_empty_parts_are_skipped_and_listed(tmp_path):
    litter = ["a.txt~", "a.txt.bak", "#a.txt#", "_common_metadata", "_SUCCESS", "b.txt.part"]
    for name in ["_a.txt", *litter]:
        (tmp_path / name).write_bytes(PROSE)
    (tmp_path / "part-1.parquet").touch()
    assert read(tmp_path) == TOKENS
    assert {Path(name).name for name in find_files(tmp_path).skipped} == {*litter, "part-1.parquet"}
    assert read(tmp_path / "a.txt.bak") == TOKENS


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("é\n".encode() * 200 + "é".encode()[:1] + b"\nmore", {}, "on line 201. Mend that line"),
        (b"a\r\nb\r\n\xe9", {}, "on line 3"),
        ("text".encode("utf-16"), {}, "set `encoding: utf-16`"),
        ("é".encode("utf-8-sig"), {"encoding": "cp1252"}, "is marked as UTF-8"),
    ],
)
def test_an_error_of_decoding_names_the_line_and_the_cause(tmp_path, content, settings, message):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(w2v.UserError, match=message):
        read(tmp_path / "a.txt", **settings)


def test_each_file_is_folded_by_its_own_language(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.txt").write_text("IŞIK ışık")
    (tmp_path / "data/b.txt").write_text("It is in India")
    assert read(tmp_path / "data") == [["ışık", "ışık"], ["it", "is", "in", "india"]]
    assert prepare(tmp_path / "data", tmp_path / "1").lexicon.cleaning.language is None
    assert prepare(tmp_path / "data/a.txt", tmp_path / "2").lexicon.cleaning.language == "tr"


def test_a_web_server_without_ranges_also_through_a_proxy(tmp_path, monkeypatch):
    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(urlsplit(path).path)

        def log_message(self, *_):
            pass

    (tmp_path / "a.zip").write_bytes(zipped(a=PROSE))
    FRAME.to_parquet(tmp_path / "a.parquet")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.delenv("http_proxy", raising=False)
        monkeypatch.setenv("HTTP_PROXY", address)
        assert read(f"{address}/a.zip") == read("http://files.invalid/a.parquet") == TOKENS
        with pytest.raises(w2v.UserError, match="is a web page"):
            read(f"{address}/")
        server.shutdown()


def test_paths_series_and_data_frames(tmp_path):
    for at in (0, 1):
        (tmp_path / f"{at}.txt").write_text(LINES[at])
    assert read([tmp_path / "1.txt", str(tmp_path / "0.txt")]) == TOKENS[1::-1]
    assert read(pd.Series([*LINES, None], index=list("abcdefghij"))) == TOKENS
    assert read(pd.Series(TOKENS)) == read(FRAME) == TOKENS
    events = pd.DataFrame({"s": [1, 1, None, 1], "i": [7.0, "007", "x", 8], "t": [2, 1, 0, 3]})
    assert read(events, sessions={"session": "s", "item": "i", "time": "t"}) == [["007", "7", "8"]]
    triples = pd.DataFrame({"tail": ["b"], "head": ["a"], "relation": ["r"]})
    assert read(triples, triples=True) == [["a", "r", "b"]]
    with pytest.raises(w2v.UserError, match="pandas Series"):
        read(["the cat sat", "the dog sat"])
