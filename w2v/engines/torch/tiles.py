"""Cuts a portion of the corpus into shuffled band tiles, on the device, for both tensor engines."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from w2v.data.ids import BREAK
from w2v.data.kind import kind_of
from w2v.engines.band import PART, SPAN, WIDEST_SIDE, Band
from w2v.engines.torch.tables import Draws, Tables


class Tiles(NamedTuple):
    """Breaks are dropped from the text, so that short lines fill tiles as long ones do."""

    words: Tensor  # [positions] the subsampled text, padded so that no tile reaches past its ends
    lines: Tensor  # [positions] the line of each; each place of the padding has its own, below 0
    input_starts: Tensor  # [tiles] the first position on each side
    target_starts: Tensor
    parts: Tensor  # [tiles] which part of the band
    noise: Tensor  # [tiles, noise] words
    shrinks: Tensor | None  # [tiles, SPAN] CBOW: how far each radius falls short of the window
    in_session: Tensor | None  # [tiles, noise, SPAN]: the noise word is in that position's line

    @property
    def size(self) -> int:
        return len(self.noise)

    def lines_of_sides(self, band: Band) -> tuple[Tensor, Tensor]:
        """The line of each tile's inputs, and of its targets."""
        inputs = stretches(self.lines, self.input_starts, band.inputs)
        return inputs, stretches(self.lines, self.target_starts, band.targets)

    def batch(self, first: int, count: int) -> "Tiles":
        """The same text with only some of its tiles."""
        some: list[Any] = [None if each is None else each[first:][:count] for each in self[2:]]
        return Tiles(self.words, self.lines, *some)


def stretches(values: Tensor, starts: Tensor, length: int) -> Tensor:
    """[starts, length]: the consecutive values from each start on."""
    places = starts[:, None] + torch.arange(length, dtype=starts.dtype, device=starts.device)
    return values.index_select(0, places.ravel()).view(places.shape)


def cut_into_tiles(tables: Tables, ids: Tensor, seed: int) -> Tiles:
    """Subsamples `ids`, and draws the tiles' order and their noise words."""
    plan, band, draws = tables.plan, tables.band, Draws(tables, seed)
    all_lines = torch.cumsum(ids == BREAK, 0, dtype=torch.int32)
    kept = (draws.uniform(len(ids)) < tables.keep[ids]).nonzero()[:, 0]
    if kind_of(plan.vocabulary).unordered:
        # A window over a freshly shuffled basket is a uniform sample of the whole basket.
        kept = kept[_keys(all_lines[kept], draws.below(2**31 - 1, len(kept))).argsort()]
    words, lines = ids[kept], all_lines[kept]

    spans, near, parts = _shuffled_starts(tables, draws, lines)
    noise, padding = draws.noise_words(len(spans)), plan.window + WIDEST_SIDE
    words = functional.pad(words, (padding, padding))
    outside = -1 - tables.arange(2 * padding)
    lines = torch.cat([outside[:padding], lines, outside[padding:]])
    spans, near, in_session = spans + padding, near + padding, None
    if plan.settings.mask_session:
        members = _keys(all_lines, ids).sort().values
        asked = _keys(stretches(lines, spans, SPAN)[:, None], noise[..., None])
        found = torch.searchsorted(members, asked, out_int32=True).clamp_(max=len(members) - 1)
        in_session = members[found] == asked
    cbow = plan.settings.architecture == "cbow"
    shrinks = draws.below(plan.window, len(spans), SPAN) if cbow else None
    starts = (near, spans) if band.wide_inputs else (spans, near)
    return Tiles(words, lines, starts[0], starts[1], parts, noise, shrinks, in_session)


def _keys(lines: Tensor, values: Tensor) -> Tensor:
    """Numbers that sort by line, and within a line by value."""
    return (lines.long() << 32) + values


def _shuffled_starts(tables: Tables, draws: Draws, lines: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where each tile's narrow side and its wide side begin, and which part of the band it is.

    Neighbouring tiles must not be in flight together: a topic word comes in bursts, far beyond the
    hit rate that its damping allows for.
    """
    band, last = tables.band, len(lines) - 1
    order = draws.order(-(-len(lines) // SPAN) * band.parts)
    spans, parts = order // band.parts * SPAN, order % band.parts
    near = spans - tables.plan.window + parts * PART
    if band.parts == 1:
        return spans, near, parts

    def line(at: Tensor) -> Tensor:
        return lines[at.clamp(0, last)]

    # A window far wider than the lines leaves most parts with no pair.
    meet = (line(near + PART - 1) >= line(spans)) & (line(near) <= line(spans + SPAN - 1))
    meet &= (near + PART > 0) & (near <= last)
    return spans[meet], near[meet], parts[meet]
