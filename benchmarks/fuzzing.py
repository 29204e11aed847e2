"""Fuzzes one of the parsers that are our own. Anything but a `UserError` stops it.

It needs `pip install atheris`. Further arguments go to libFuzzer, such as -max_total_time=600.
"""

import struct
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["w2v.io", "evaluation.tasks.benchmark_files"]):
    from evaluation.tasks.benchmark_files import read_benchmark
    from w2v.errors import UserError
    from w2v.io.vector_files.reading import read_vectors

PARSERS = {"vectors": read_vectors, "benchmarks": read_benchmark}
FASTTEXT = struct.pack(
    "<14id3i2q", 793712314, 12, 1, *[1] * 8, 3, 6, 1, 0.1, 1, 1, 0, 9, -1
) + struct.pack("<2sqb?2q2f", b"a", 9, 0, False, 2, 1, 0.5, 0.25)
EXAMPLES = {
    "vectors": [b"2 2\na 1 2\nb 3 4\n", b"a 0.5 1e3\nb c -1 2\n", b"1 1\na \0\0\x80?\n", FASTTEXT],
    "benchmarks": [
        b"a b 1\nc d 2,5\n",
        b'# c\n,word1,word2,score\n0,"a",b,1\n1,c,d,2\n',
        b": s\na b c d\n",
        b"1. a\na. b\nb. c\nb\n",
        b"question;answer;0;1\na;b;b;c\n",
        b"word1\tword2\tPOS\tSimLex999\tx\na\tb\tN\t1\t2\n",
    ],
}


def main() -> None:
    name, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        file, examples = Path(scratch, "input.txt"), Path(scratch, "examples")
        examples.mkdir()
        for at, example in enumerate(EXAMPLES[name]):
            (examples / str(at)).write_bytes(example)

        def parse(data: bytes) -> None:
            file.write_bytes(data)
            with suppress(UserError):
                PARSERS[name](str(file))

        atheris.Setup([name, str(examples), *options], parse)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
