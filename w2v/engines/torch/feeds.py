"""Two ways to bring a portion's ids to a device: keep them all there, or stream them in."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from w2v.arrays import row_blocks
from w2v.data.ids import BREAK
from w2v.sampling.schedule import Portion, Schedule


class ResidentIds:
    """Copies the corpus to the device once, and puts each portion's chunks together there."""

    def __init__(self, schedule: Schedule, device: torch.device) -> None:
        self.edges, ids = schedule.edges, schedule.ids
        self.ids = torch.full((len(ids) + 1,), BREAK, dtype=torch.int32, device=device)
        for block in row_blocks(len(ids), 1):
            self.ids[block] = torch.tensor(ids[block])

    def __call__(self, portion: Portion) -> Tensor:
        starts, stops = self.edges[portion.chunks], self.edges[portion.chunks + 1]
        lengths = stops - starts + 1  # with a place for the break
        ends, device = np.cumsum(lengths), self.ids.device
        bounds = np.stack([stops + 1 - ends, lengths, ends - 1])
        shifts, repeats, breaks = torch.tensor(bounds).to(device)
        places = shifts.repeat_interleave(repeats, output_size=int(ends[-1]))
        places += torch.arange(len(places), device=device)
        return self.ids[places].index_fill_(0, breaks, BREAK)


class StreamedIds:
    """A second thread gathers and copies the next portion while this one trains."""

    def __init__(self, schedule: Schedule, device: torch.device) -> None:
        self.schedule, self.device = schedule, device
        self.stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self.loader = ThreadPoolExecutor(1)
        self.loading: dict[tuple[int, int], Future[Tensor]] = {}

    def __call__(self, portion: Portion) -> Tensor:
        loading = self.loading.pop(portion.place, None)
        ids = loading.result() if loading else self._load(portion)
        if following := self.schedule.after(portion):
            self.loading[following.place] = self.loader.submit(self._load, following)
        if self.stream:  # its memory must not be reused while the training stream reads it
            ids.record_stream(torch.cuda.current_stream(self.device))
        return ids.to(self.device)  # MPS takes work from one thread only

    def _load(self, portion: Portion) -> Tensor:
        ids = torch.from_numpy(self.schedule.gather(portion))
        if not self.stream:
            return ids
        with torch.cuda.stream(self.stream):
            return ids.pin_memory().to(self.device)  # waits for this stream alone
