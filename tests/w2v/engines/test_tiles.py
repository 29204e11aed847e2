"""What the tensor engines do to a portion before they train it."""

import numpy as np
import pytest
import torch

from tests.corpora import plan_of
from tests.w2v.engines.engines import needs_cuda
from w2v.data.ids import BREAK
from w2v.data.vocabulary import Vocabulary
from w2v.engines.band import SPAN
from w2v.engines.torch.feeds import ResidentIds, StreamedIds
from w2v.engines.torch.tables import Tables
from w2v.engines.torch.tiles import cut_into_tiles
from w2v.sampling.schedule import Schedule

VOCABULARY = Vocabulary(["a", "b", "c"], np.array([8100, 1600, 100]))
pytestmark = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])


def cut(ids, device, seed=0, **settings):
    tables = Tables(plan_of(VOCABULARY, device=device, **{"subsample": 0} | settings))
    return cut_into_tiles(tables, tables.integers(np.array(ids)), seed)


@pytest.mark.parametrize(("window", "most"), [(2, 1), (1000, 2)])
def test_sessions_of_three_items_fill_their_tiles(device, window, most):
    tiles = cut([0, 1, 2, BREAK] * 10 * SPAN, device, window=window)
    assert 30 <= tiles.size <= 30 * most


def test_words_are_kept_and_noise_is_drawn_at_their_rates(device):
    tiles = cut([0, 1, 2] * 20_000 + [BREAK], device, subsample=0.02, noise_exponent=0.5)
    ratios = 0.02 * VOCABULARY.counts.sum() / VOCABULARY.counts
    kept = tiles.words[tiles.lines >= 0].bincount().cpu() / 20_000
    np.testing.assert_allclose(kept, np.minimum(1, ratios**0.5 + ratios), atol=0.015)
    drawn = tiles.noise.ravel().bincount().cpu() / tiles.noise.numel()
    np.testing.assert_allclose(drawn, np.array([9, 4, 1]) / 14, atol=0.01)


def test_tiles_in_flight_lie_far_apart_in_a_new_order_for_each_seed(device):
    first, second = (cut([0] * 100_000 + [BREAK], device, seed).input_starts for seed in (1, 2))
    assert first[:64].sort().values.diff().median() > 20 * SPAN
    assert not torch.equal(first, second)


def test_a_session_masks_items_that_subsampling_dropped(device):
    tiles = cut([1, 2, 0, BREAK] * 100, device, objective="bpr", mask_session=True, subsample=2e-3)
    assert tiles.in_session[tiles.input_starts.argmin()].all()


def test_a_portion_that_subsampling_empties_has_no_tiles(device):
    assert cut([0, 0, BREAK], device, subsample=1e-30, window=40).size == 0


@pytest.mark.parametrize("feed", [ResidentIds, StreamedIds])
def test_both_feeds_give_each_portion_its_chunks(device, feed):
    ids = np.arange(30_000, dtype=np.int32)
    ids[[1500, 9000, 9001, -1]] = BREAK
    schedule = Schedule(plan_of(VOCABULARY, epochs=2), ids, 8000, 1)
    fetch, order = feed(schedule, torch.device(device)), schedule.portions(0) + schedule.portions(1)
    for portion, following in zip(order, [*order[1:], None], strict=True):
        assert fetch(portion).tolist() == schedule.gather(portion).tolist()
        if feed is StreamedIds:  # the next is on its way, even across the end of a round
            assert list(fetch.loading) == ([following.place] if following else [])
