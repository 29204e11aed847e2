import numpy as np
import pytest

import w2v
from w2v.data.kind import KINDS
from w2v.models.families import FAMILIES


def test_a_new_kind_and_a_new_family_reach_a_champion(empty, monkeypatch, abridged):
    monkeypatch.setitem(KINDS, "melodies", "tests.pipelines.toy_kind:Melodies")
    monkeypatch.setitem(FAMILIES, "counting", "tests.pipelines.toy_family:Counting")
    random = np.random.default_rng(0)
    melodies = ("".join(random.choice(list(key), 12)) for key in ["ace", "bdf", "gh"] * 300)
    (empty.folder / "tunes.txt").write_text("\n".join(melodies))
    (empty.folder / "w2v.yaml").write_text(
        "corpora: {toy: {source: tunes.txt, melodies: true}}\n"
        "variants:\n"
        "  counts: {architecture: counting, smoothing: 2}\n"
        "  untrained: {dim: 8, epochs: 1, learning_rate: 1e-6}\n"
    )
    output = empty.w2v("run")
    assert "counts is the champion" in output
    assert "unigram baseline" in output
    champion = w2v.load(empty.registry.champion_folder())
    assert (type(champion).__name__, champion.kind.token) == ("Counting", "note")
    assert champion.predict("g")[["g", "h"]].sum() > 0.95
    assert champion.settings.smoothing == 2
    assert {note for note, _ in champion.similar("a", 2)} == {"c", "e"}
    with pytest.raises(w2v.UserError, match="would change this model's scores"):
        w2v.align(champion, champion)
