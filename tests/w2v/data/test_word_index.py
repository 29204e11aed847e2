import numpy as np
import pyarrow as pa

from w2v.data.word_index import WordIndex


def test_it_numbers_words_as_a_dictionary_does():
    random, index, expected = np.random.default_rng(0), WordIndex(), {}
    for size in (0, 1, 7, 3000, 20, 3000):
        words = ["".join(random.choice(list("ab\0é语"), random.integers(7))) for _ in range(size)]
        ids = index.add(pa.array(["skipped", *words])[1:])
        assert ids.tolist() == [expected.setdefault(word, len(expected)) for word in words]
        assert index.words.to_pylist() == list(expected)
