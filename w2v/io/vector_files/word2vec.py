"""Reads word2vec's text and binary formats, and so also GloVe's and fastText's `.vec`."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v.io.vector_files.contents import Contents, decoded
from w2v.resources import thread_map, usable_cores

LONGEST_ENTRY = 1 << 22  # bytes
_WEIGHT = re.compile(r"[-+]\d*\.?\d+|0?\.\d+|\d+\.\d{3,}|[-+]?[\d.]+e[-+]\d+")  # unlike `2.0`

Entries = tuple[list[bytes], bytes]  # keys, and their vectors as float32


def read_word2vec(
    start: bytes, rest: Iterator[bytes], limit: int | None, encoding: str
) -> Contents:
    """`start` is the file's first block, and `rest` gives the others."""
    start, count = start.removeprefix(b"\xef\xbb\xbf"), None
    if header := re.match(rb"\s*(\d{1,12})[ \t]+(\d{1,6})[ \t\r]*\n", start):
        count, dim, start = int(header[1]), int(header[2]), start[header.end() :]
    else:
        lines = filter(bytes.strip, start.split(b"\n", 100)[:100])
        dim = mode([len(line.split()) - 1 for line in lines] or [0])
    if dim < 1:
        raise ValueError("it does not start with a word and its numbers")
    parse = _binary_entries if header and not _is_text(start, dim) else _text_entries
    keys, numbers = list[bytes](), bytearray()
    for more, vectors in parse(chain([start], rest), dim):
        keys += more
        numbers += vectors
        if limit and len(keys) >= limit:
            del keys[limit:], numbers[4 * dim * limit :]
            break
    else:
        if not keys or count not in (None, len(keys)):
            raise ValueError(
                f"its first line promises {count or 0:,} words, and {len(keys):,} follow"
            )
    words = decoded(keys, encoding)
    if parse is _text_entries:
        _require_no_weights(words, dim)
    return Contents(words, np.frombuffer(numbers, "<f4").reshape(-1, dim))


def _is_text(start: bytes, dim: int) -> bool:
    """Whether the first line ends in numbers, and has no control codes as binary ones would."""
    line = start.lstrip(b"\r\n").partition(b"\n")[0]
    ending = line.split()[-min(dim, 3) :]
    spelt = all(re.fullmatch(rb"[-+.,\deEnaif]+", cell) for cell in ending)
    return spelt and len(line.split()) > min(dim, 2) and not re.search(rb"[\0-\x08]", line)


def _require_no_weights(words: list[str], dim: int) -> None:
    """A key may have spaces and numbers, as `web 2.0` does, but not end in a stray weight."""
    spaced = [word for word in words if " " in word or "\t" in word]
    numbered = [word for word in spaced if re.search(r"\s[-+.\de]*\d$", word)]
    weighted = [word for word in numbered if _WEIGHT.fullmatch(word.split()[-1])]
    if (
        wrong := weighted
        or (len(numbered) > max(len(words) / 2, 1) or numbered == words) * numbered
    ):
        raise ValueError(f"the line of `{wrong[0].split()[0][:30]}` has more than {dim} numbers")
    if 2 * sum("." in w and bool(_WEIGHT.fullmatch(w)) for w in words[:100]) > len(words[:100]):
        raise ValueError("it has numbers and no words, as the projector's files do")


def _text_entries(blocks: Iterator[bytes], dim: int) -> Iterator[Entries]:
    whole, threads = _whole_lines(blocks), usable_cores()
    with thread_map(threads) as map_threads:
        while some := list(islice(whole, 2 * threads)):
            yield from map_threads(partial(_parse_lines, dim=dim), some)


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    pending = b""
    for block in blocks:
        lines, _, pending = (pending + block).rpartition(b"\n")
        if len(pending) > LONGEST_ENTRY:
            raise ValueError(f"a line has over {LONGEST_ENTRY:,} bytes")
        yield lines
    yield pending


def _parse_lines(block: bytes, dim: int) -> Entries:
    """Splits from the right, since keys may have spaces. Their bytes pass for text meanwhile."""
    lines = pc.split_pattern(pa.array([block]).view(pa.string()), "\n").flatten()
    lines = pc.ascii_rtrim_whitespace(lines)
    lines = lines.filter(pc.greater(pc.binary_length(lines), 0))
    rows = pc.ascii_split_whitespace(lines, max_splits=dim, reverse=True)
    try:
        if len(cells := rows.flatten()) != len(lines) * (1 + dim):
            raise ValueError
        is_key = np.zeros(len(cells), bool)
        is_key[:: 1 + dim] = True
        numbers = cells.filter(~is_key).cast(pa.float32()).to_numpy().tobytes()
    except ValueError:
        if len(lines) > 1:  # one of them is at fault
            for line in block.split(b"\n"):
                _parse_lines(line, dim)
        raise ValueError(f"{block[:30].decode(errors='replace')!r} has not {dim} numbers") from None
    keys = cells.filter(is_key).view(pa.binary()).to_pylist()
    return [key.lstrip() or b" " for key in keys], numbers


def _binary_entries(blocks: Iterator[bytes], dim: int) -> Iterator[Entries]:
    entry = re.compile(rb"\n*+(.[^ \0]*+) (.{%d})|(.+)" % (4 * dim), re.DOTALL)
    pending = b""
    for block in blocks:
        found = entry.findall(pending + block)
        pending = found.pop()[2] if found and found[-1][2] else b""
        if len(pending) > LONGEST_ENTRY:
            break
        yield [key for key, _, _ in found], b"".join([vector for _, vector, _ in found])
    if pending.strip():
        raise ValueError(f"it ends within a vector, or its vectors have not {dim} numbers")
