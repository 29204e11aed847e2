"""Opens a file of vectors, whose first bytes tell its format."""

import os
import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from w2v.arrays import row_blocks
from w2v.errors import UserError
from w2v.io.reading import Reading
from w2v.io.source_file import SourceFile
from w2v.io.sources import single_file
from w2v.io.vector_files.contents import Contents
from w2v.io.vector_files.fasttext import is_fasttext, read_fasttext
from w2v.io.vector_files.word2vec import read_word2vec

BLOCK_BYTES = 1 << 20
_CONVERSION = """is a pickle, as gensim's own files are, and opening one can run any code. \
If you trust it, convert it:
    saved = gensim.utils.SaveLoad.load({path!r})
    getattr(saved, "wv", saved).save_word2vec_format("vectors.bin", binary=True)"""


def read_vectors(
    path: str | os.PathLike[str], limit: int | None = None, encoding: str = "utf-8"
) -> Contents:
    """Its first `limit` words, or all."""
    file, encoding = single_file(path), Reading.parse({"encoding": encoding}).encoding
    with file.binary() as stream:
        start, rest = stream.read(BLOCK_BYTES), iter(partial(stream.read, BLOCK_BYTES), b"")
        if re.match(rb"\x80[\x02-\x05]", start):
            raise UserError(f"{file.name} {_CONVERSION.format(path=file.name)}")
        try:
            if start.startswith(b"PAR1") and b"\0" in start:
                found = _read_parquet(file, limit)
            else:
                read = read_fasttext if is_fasttext(start) else read_word2vec
                found = read(start, rest, limit, encoding)
            for matrix in (m for m in (found.matrix, found.ngrams) if m is not None):
                if not all(np.isfinite(matrix[b]).all() for b in row_blocks(*matrix.shape)):
                    raise ValueError("some values are not finite")
        except ValueError as error:
            raise UserError(
                f"Cannot read {file.name} as vectors: {error}. "
                "Give a whole word2vec, GloVe or fastText file, or a model folder."
            ) from None
    return found


def _read_parquet(file: SourceFile, limit: int | None) -> Contents:
    with file.binary(seekable=True) as stream:
        table = pq.ParquetFile(stream).read()[:limit]
    if not len(table) or not {"word", "vector"} <= set(table.column_names):
        raise ValueError("it needs rows with the columns `word` and `vector`")
    try:
        words, vectors = table["word"].cast(pa.string()), table["vector"].combine_chunks()
        vectors = vectors.cast(pa.list_(pa.float32(), len(vectors[0])))
    except (pa.ArrowNotImplementedError, TypeError):
        raise ValueError("its `vector` is no list of numbers") from None
    if words.null_count or vectors.null_count:
        raise ValueError("it has empty cells")
    counted = "count" in table.column_names and table["count"].to_numpy().dtype.kind in "iu"
    matrix = vectors.flatten().to_numpy(False).reshape(len(table), -1)
    return Contents(words.to_pylist(), matrix, table["count"].to_numpy() if counted else None)
