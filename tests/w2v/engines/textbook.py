"""Training as the papers state it, a pair at a time, with the random draws that an engine made."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import logsigmoid

from w2v.engines.numba.layout import STRETCH
from w2v.engines.objectives import Loss
from w2v.engines.plan import SAFE_HITS


class Window(NamedTuple):
    context: list  # words; skip-gram has one
    target: int
    noise: list
    line: list
    weight: float = 1.0
    offsets: tuple = ()  # of the context's words from the target
    moves_positions: bool = True


def pair_loss(plan, state, leaves, window):
    def scores(rows):
        bias = leaves["bias"][rows] if "bias" in leaves else 0
        return leaves["outputs"][rows] @ state + bias

    if plan.tree:
        nodes, branches, length = (table[window.target] for table in plan.tree.paths)
        signs = torch.tensor(2.0 * branches[:length] - 1)
        return -logsigmoid(signs * scores(nodes[:length].tolist())).sum()
    if not plan.noise:
        return -scores(slice(None)).log_softmax(0)[window.target]
    masked = [window.target] * plan.objective.masks_target
    masked = window.line if plan.settings.mask_session else masked
    rows = [window.target, *(word for word in window.noise if word not in masked)]
    z = scores(rows)
    if plan.objective.biased:
        z = z - torch.tensor(np.log(plan.negatives * plan.noise.probabilities[rows]))
    share = plan.negatives / len(window.noise)
    return {
        Loss.LOGISTIC: lambda: -logsigmoid(z[0]) - share * logsigmoid(-z[1:]).sum(),
        Loss.SOFTMAX: lambda: -z.log_softmax(0)[0],
        Loss.BPR: lambda: -share * logsigmoid(z[0] - z[1:]).sum(),
        Loss.HINGE: lambda: share * (plan.margin - z[0] + z[1:]).clamp(min=0).sum(),
    }[plan.objective.loss]()


def expected_step(plan, weights, windows, rate, in_flight):
    """The weights after one step on all these windows, and their loss and summed weight."""
    leaves = {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}

    def mean(vectors):  # each member gets the mean's whole gradient
        return vectors.mean(0).detach() + vectors.sum(0) - vectors.sum(0).detach()

    words, bags = range(len(plan.vocabulary)), plan.bags
    rows = [bags.rows[word, : bags.sizes[word]].tolist() if bags else [word] for word in words]
    vectors = torch.stack([mean(leaves["inputs"][bag]) for bag in rows])

    def state(window):
        context = window.context
        if "positions" in leaves:
            own = leaves["positions"][[plan.window + at - (at > 0) for at in window.offsets]]
            for_positions = (own * vectors[context].detach()).mean(0) * window.moves_positions
            return mean(own.detach() * vectors[context]) + for_positions - for_positions.detach()
        if "hidden" not in leaves:
            return mean(vectors[context])
        joined = vectors[context].ravel()
        hidden = leaves["hidden"][len(leaves["hidden"]) - len(joined) :]
        return torch.tanh(joined @ hidden + leaves["hidden_bias"])

    loss = sum(w.weight * pair_loss(plan, state(w), leaves, w) for w in windows)
    loss.backward()
    inputs, outputs = plan.damping(in_flight)
    damping = {"inputs": inputs[:, None], "outputs": outputs[:, None], "bias": outputs}
    if plan.bags and plan.settings.engine == "numba":
        damping["inputs"] = plan.damping(STRETCH)[0][:, None]
    stepped = {
        name: array - rate * damping.get(name, SAFE_HITS / in_flight) * leaves[name].grad.numpy()
        for name, array in weights.items()
    }
    return stepped, (loss.item(), sum(window.weight for window in windows))


def near(plan, line, centre, radius):
    places = range(centre if plan.forwards else len(line))
    return [at for at in places if 0 < abs(at - centre) <= radius]


def band_windows(band, plan, lines, tiles):
    """Every window of `lines`, each with the draws of the one tile that holds it."""
    input_starts, target_starts = tiles.input_starts.tolist(), tiles.target_starts.tolist()
    first, windows, architecture = (
        int((tiles.lines >= 0).int().argmax()),
        [],
        plan.settings.architecture,
    )

    def tile_of(input_at, target_at):
        [tile] = [
            tile
            for tile in range(tiles.size)
            if 0 <= first + input_at - input_starts[tile] < band.inputs
            and 0 <= first + target_at - target_starts[tile] < band.targets
        ]
        return tile

    for line in lines:
        for centre, target in enumerate(line):
            if architecture == "skipgram":
                for at in near(plan, line, centre, plan.window):
                    chance = np.mean(np.arange(1, plan.window + 1) >= abs(at - centre))
                    noise = tiles.noise[tile_of(at, centre)].tolist()
                    windows.append(Window([line[at]], target, noise, line, chance))
                continue
            tile, context = tile_of(centre, centre), line[max(0, centre - plan.window) : centre]
            places = []
            if architecture == "cbow":
                shrink = int(tiles.shrinks[tile, first + centre - target_starts[tile]])
                places = near(plan, line, centre, plan.window - shrink)
                context = [line[at] for at in places]
            if context or architecture == "nnlm":
                noise, offsets = tiles.noise[tile].tolist(), [at - centre for at in places]
                windows.append(Window(context, target, noise, line, offsets=offsets))
        first += len(line)
    return windows


def numba_stretches(engine, plan, lines, seed):
    """The CPU kernel's tiles, by stretch of text, with a replay of its generator for the radii."""

    def draws(state):
        while True:
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
            yield state >> 32

    random, group, stretches = draws(seed), engine.setup.group, []
    for _ in range(
        sum(len(line) + 1 for line in lines) + 2 * engine.tile.drawn[1] * plan.negatives
    ):
        next(random)
    cbow = plan.settings.architecture == "cbow"
    drawn = iter(engine.tile.noise[1:].tolist())
    for line in (line for line in lines if len(line) > 1):
        for start in range(0, len(line), STRETCH):
            places = range(len(line))[start : start + STRETCH]
            count = -(-len(places) // group)
            stretches.append([[] for _ in range(count)])
            for number, tile in enumerate(stretches[-1]):
                radius, noise = 1 + (next(random) * plan.window >> 32), next(drawn)
                centres = places[number::count] if cbow else places[number * group :][:group]
                for centre in centres:
                    around = near(plan, line, centre, radius)
                    for own in filter(None, [around] if cbow else [[at] for at in around]):
                        context, offsets = [line[at] for at in own], [at - centre for at in own]
                        first = centre == centres[0]
                        tile.append(Window(context, line[centre], noise, line, 1, offsets, first))
    return stretches
