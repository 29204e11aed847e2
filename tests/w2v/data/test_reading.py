"""However a text is saved, it gives the same tokens or a message that names the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import resource
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import fsspec
import pandas as pd
import psutil
import pytest

import w2v
from tests.corpora import prepare
from w2v.data.text import reading as text
from w2v.data.text import tokenising
from w2v.io.addresses import redact
from w2v.io.source_file import zstd
from w2v.io.sources import find_files

LINES = [
    'The cat said "nan, null; NA".',
    "Agent 007 paid 1e5 in a café",
    "It's all one, more or less",
] * 3
TOKENS = [
    ["the", "cat", "said", "nan", "null", "na"],
    ["agent", "007", "paid", "1e5", "in", "a", "café"],
    ["it's", "all", "one", "more", "or", "less"],
] * 3
PROSE = "\n".join(LINES).encode()
FRAME = pd.DataFrame({"id": range(9), "Body": LINES, "day": "2024-01-02"})


def read(source, **settings):
    with tempfile.TemporaryDirectory() as scratch:
        return list(prepare(source, Path(scratch), holdout=0, **settings).part("train").lines())


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in {"__MACOSX/junk": b"\0", **members}.items():
            archive.writestr(name, content)
    return buffer.getvalue()


FILES = {
    "plain": PROSE,
    "windows.txt": b"\xef\xbb\xbf" + PROSE.replace(b"\n", b"\r\n\r\n"),
    "a.txt.GZ": gzip.compress(PROSE),
    "a.bz2": bz2.compress(PROSE),
    "a.xz": lzma.compress(PROSE),
    "a.zst": zstd.compress(PROSE[:50]) + zstd.compress(PROSE[50:]),
    "a.zip": zipped(**{"1.txt": LINES[0], "2.csv": FRAME[1:].to_csv()}),
    "a.csv": FRAME.to_csv().encode(),
    "a.CSV.gz": gzip.compress(FRAME.to_csv(sep=";", index=False).encode()),
    "titled.csv": b"Export of notes,,\n,,\n" + FRAME.to_csv(index=False).encode() + b"\n,,\n",
    "quoted.tsv": FRAME.to_csv(sep="\t", index=False).encode(),
    "bare.tsv": FRAME.to_csv(sep="\t", index=False, quoting=csv.QUOTE_NONE).encode(),
    "one-column.csv": FRAME[["Body"]].to_csv(index=False).encode(),
    "a.jsonl": FRAME.to_json(orient="records", lines=True).encode() + b'\n{"Body": null}',
    "a.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_tokens(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert read(tmp_path / name) == TOKENS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.txt", b"", "empty"),
        ("latin.txt", "café".encode("cp1252"), r"latin\.txt is not utf-8.*`encoding`"),
        ("wide.txt", "text".encode("utf-16-le"), r"wide\.txt is not utf-8.*binary"),
        ("cut.gz", gzip.compress(PROSE)[:-12], r"Cannot read .*cut\.gz"),
        ("two.csv", FRAME.assign(title=LINES).to_csv(index=False).encode(), "id, Body, day, title"),
        ("table.txt", FRAME.to_csv(index=False).encode(), "looks like a table"),
        ("lines.txt", FRAME.to_json(orient="records", lines=True).encode(), "looks like a table"),
        (
            "ragged.csv",
            FRAME.to_csv(index=False).encode() + b"9,one, two,x\n",
            "line 11, has more cells",
        ),
        ("array.json", json.dumps([{"text": "a"}]).encode(), "JSON Lines"),
        ("fake.parquet", PROSE, "not whole Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-8:] else "",
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(w2v.UserError, match=message):
        read(tmp_path / name)


def test_column_and_encoding_are_settings(tmp_path):
    FRAME.assign(title="x y z").to_csv(tmp_path / "a.csv", encoding="utf-16")
    assert read(tmp_path / "a.csv", column="body", encoding="utf-16") == TOKENS


def test_folders_and_globs_skip_hidden_files_and_workspaces(tmp_path):
    root = tmp_path / ".hidden above"
    for name in (
        "a.txt",
        "b/c.txt",
        ".d.txt",
        ".git/e.txt",
        "home/w2v-workspace.json",
        "home/f.txt",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("a")
    for source in (root, root / "**" / "*.txt"):
        assert [Path(file.name).name for file in find_files(source)] == ["a.txt", "c.txt"]
    with pytest.raises(w2v.UserError, match="no file at"):
        find_files(tmp_path / "*.csv")


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    for name in ("data", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere/a.txt").write_bytes(PROSE)
    (tmp_path / "data/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "data")
    assert read(tmp_path / "data") == TOKENS


def test_remote_stores_are_read_and_their_credentials_hidden():
    with fsspec.open("memory://bucket/a.txt.gz", "wb") as file:
        file.write(gzip.compress(PROSE))
    assert read("memory://bucket/*.gz") == TOKENS
    assert redact("ftp://me:s3cret@host/a.txt?token=abc") == "ftp://***@host/a.txt?***"
    assert redact("s3://KEY:ab/cd@bucket/a") == "s3://***@bucket/a"
    assert redact("http://host:80/@me/a") == "http://host:80/@me/a"
    with pytest.raises(w2v.UserError) as caught:
        read("nowhere://me:s3cret@host/a.txt")
    assert "s3cret" not in str(caught.value)


def test_counts_are_exact_across_blocks_and_singletons(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr(text, "LONGEST_RUN", 1000)
    tokens = [
        word for n in range(20_000) for word in ([f"once{n}", "often"] if n % 7 == 0 else [f"x{n}"])
    ]
    (tmp_path / "a.txt").write_text(" ".join(tokens))
    train = prepare(tmp_path / "a.txt", tmp_path / "out", holdout=0).part("train")
    assert list(train.lines()) == [tokens]
    assert dict(zip(train.words, train.counts, strict=True)) == Counter(tokens)
    (tmp_path / "a.txt").write_text("x" * 5000)
    with pytest.raises(w2v.UserError, match="without a space"):
        read(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("line", "settings", "tokens"),
    [
        ("संयुक्त राज्य में।", {}, "संयुक्त राज्य में"),
        ("私は初めて、50周年。", {}, "私 は 初めて 50 周年"),
        ("我们喜欢音乐", {}, "我们 喜欢 音乐"),
        ("ภาษาไทยทำงาน", {}, "ภาษา ไทย ทำงาน"),
        ("Straße STRASSE Ü\u00adber U\u0308ber", {}, "strasse strasse über über"),
        ("IŞIK ışık İstanbul’da", {}, "ışık ışık istanbul'da"),
        ("I don’t 'know' ﬁve—3.5, Ａ™", {}, "i don't know five 3.5 a"),
        ("The Cat, sat", {"fold_case": False}, "The Cat sat"),
        ("The Cat, sat", {"tokenized": True}, "The Cat, sat"),
        ("The cat of mine", {"stop_words": "english"}, "cat mine"),
        ("The cat sat", {"stop_words": ["CAT"]}, "the sat"),
        ("C++ and #Tags", {"token_pattern": r"#?(\w)+\+*"}, "c++ and #tags"),
        ("a 'B' c", {"tokenizer": "shlex:split"}, "a b c"),
    ],
)
def test_cleaning(tmp_path, line, settings, tokens):
    (tmp_path / "a.txt").write_text(line, encoding="utf-8")
    assert read(tmp_path / "a.txt", **settings) == [tokens.split()]


def test_more_files_than_may_be_open_give_the_same_counts_on_any_number_of_threads(
    tmp_path, monkeypatch
):
    (tmp_path / "data").mkdir()
    lines = [f"Word{n}, and word{n % 7} İ{n % 3}." for n in range(120)]
    for n, line in enumerate(lines):
        (tmp_path / f"data/{n}.txt").write_text(f"{line}\n{lines[0]}\n")
    expected = Counter(re.findall(r"\w+", " ".join(lines).replace("İ", "i").lower()))
    monkeypatch.setattr(tokenising, "MOST_FORMS", 50)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 80, limits[1]))
    try:
        for threads in (1, 4):
            monkeypatch.setattr(tokenising, "reading_threads", lambda count=threads: count)
            out = tmp_path / str(threads)
            train = prepare(tmp_path / "data", out, holdout=0, drop_repeats=True).part("train")
            assert dict(zip(train.words, train.counts, strict=True)) == expected
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
