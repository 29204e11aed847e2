"""GRU4Rec's and SASRec's layers, written once for torch, which trains, and NumPy, which serves.

Sessions lie end to end, one row an item, so that only attention spends any work on padding.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from w2v.arrays import Array
from w2v.data.ids import ragged_positions
from w2v.placement import Placed, beside

EPSILON = 1e-5
UNSEEN = -1e4  # the logit of attending to a later item
STRIDE = 30  # biases that must move far are stored this much smaller, since all steps are alike


class Sizes(NamedTuple):
    architecture: str
    dim: int
    layers: int
    window: int

    @property
    def heads(self) -> int:
        return 2 - self.dim % 2

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of every array of the encoder, by its name."""
        dim, mixing = self.dim, {"gru4rec": ["gates", "recurrent"], "sasrec": ["attention"]}
        shapes: dict[str, tuple[int, ...]] = {"first_norm": (dim,)}
        for at in range(self.layers):
            shapes |= {f"{name}_{at}": (dim, 3 * dim) for name in mixing[self.architecture]}
            shapes |= {f"{name}_{at}": (dim, dim) for name in ("mixed", "expanded", "contracted")}
            shapes |= {f"{name}_{at}": (dim,) for name in ("inner_norm", "outer_norm")}
        shapes |= {f"{name}_bias": shape[-1:] for name, shape in shapes.items()}
        if self.architecture == "sasrec":
            shapes |= {f"distances_{at}": (self.heads * self.window,) for at in range(self.layers)}
        return shapes | {"repeats": (self.window,)}


class Encoder:
    """In NumPy. Training overrides the first few operations with torch's own."""

    def __init__(self, sizes: Sizes, weights: Mapping[str, Placed]) -> None:
        self.sizes, self.weights = sizes, weights

    def take(self, rows: Placed, places: Array) -> Placed:
        return rows[places]

    def linear(self, name: str, x: Placed) -> Placed:
        return x @ self.weights[name] + self.weights[f"{name}_bias"]

    def norm(self, name: str, x: Placed) -> Placed:
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
        return standard * self.weights[name] + self.weights[f"{name}_bias"]

    def softmax(self, x: Placed) -> Placed:
        odds = np.exp(x - x.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)

    def gru(self, at: int, x: Placed, sizes: Array) -> Placed:
        """A gated recurrent unit (Cho et al. 2014), whose steps take so many rows of `x` each."""
        states = [np.zeros_like(x[: sizes[0]])]
        for step in np.split(self.linear(f"gates_{at}", x), sizes.cumsum()[:-1]):
            state, dim = states[-1][: len(step)], self.sizes.dim
            earlier = self.linear(f"recurrent_{at}", state)
            gates = (1 + np.tanh((step + earlier)[:, : 2 * dim] / 2)) / 2
            fresh = np.tanh(step[:, 2 * dim :] + gates[:, :dim] * earlier[:, 2 * dim :])
            states.append(fresh + gates[:, dim:] * (state - fresh))
        return np.concatenate(states[1:])

    def relu(self, x: Placed) -> Placed:
        return np.maximum(x, 0)

    def unstack(self, x: Placed) -> Placed:
        """Its slices along the second axis."""
        return x.swapaxes(0, 1)

    def dropout(self, x: Placed, inner: bool = True) -> Placed:
        return x

    def states(self, vectors: Placed, lengths: Array) -> Placed:
        """For each item of sessions of these lengths, the state that predicts the next."""
        mix = self._attend if self.sizes.architecture == "sasrec" else self._recur
        x = y = self.dropout(self.norm("first_norm", vectors), inner=False)
        for at in range(self.sizes.layers):
            x = x + self.dropout(self.linear(f"mixed_{at}", mix(at, y, lengths)))
            hidden = self.relu(self.linear(f"expanded_{at}", self.norm(f"inner_norm_{at}", x)))
            x = x + self.dropout(self.linear(f"contracted_{at}", hidden))
            y = self.norm(f"outer_norm_{at}", x)
        return y

    def _attend(self, at: int, x: Placed, lengths: Array) -> Placed:
        """Causal self-attention. A learnt bias for each distance stands in for positions."""
        places, heads = np.arange(lengths.max()), self.sizes.heads
        # Padding repeats a session's last row, and comes too late for any real item to see it.
        padded = (lengths.cumsum() - lengths)[:, None] + np.minimum(places, lengths[:, None] - 1)
        projected = self.take(self.linear(f"attention_{at}", x), padded)
        by_head = projected.reshape(*padded.shape, 3, heads, -1).swapaxes(1, 2).swapaxes(2, 3)
        queries, keys, values = self.unstack(by_head)  # [sessions, heads, longest, dim / heads]
        distances = places[:, None] - places
        cells = self.sizes.window * np.arange(heads)[:, None, None] + np.maximum(distances, 0)
        biases = STRIDE * self.take(self.weights[f"distances_{at}"], cells)
        biases = biases + beside(np.float32(UNSEEN) * (distances < 0), x)
        logits = queries @ keys.swapaxes(-1, -2) * queries.shape[-1] ** -0.5 + biases
        mixed = (self.softmax(logits) @ values).swapaxes(1, 2).reshape(-1, self.sizes.dim)
        return self.take(mixed, np.flatnonzero(places < lengths[:, None]))

    def _recur(self, at: int, x: Placed, lengths: Array) -> Placed:
        """Each step takes the sessions that go on, which are the longest and so come first."""
        places = ragged_positions(lengths)
        by_step = np.lexsort([-lengths.repeat(lengths), places])
        states = self.gru(at, self.take(x, by_step), np.bincount(places))
        return self.take(states, np.argsort(by_step))
