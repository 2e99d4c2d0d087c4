"""The second network: it describes each proposal, then weighs it against examples and other proposals."""

import torch
from torch import Tensor, nn

from fewcall.features.scaled import N_BANDS
from fewcall.methods.frame.model import MARGIN, NEIGHBOUR_FRAMES, VIEWS
from fewcall.training.frame import layers
from fewcall.training.frame.layers import convolution, masked_mean, unit

# A description: unit vectors to compare, then log length, level and pitch, then features of its own.
_MEASURES, _OWN = 3, 32
_COMPARED = sum(VIEWS)
DESCRIPTION = _COMPARED + _MEASURES + _OWN
PAIR = len(VIEWS) + 2 * _MEASURES
_TASK = 2 * PAIR + 2
_WIDTH, _STATE = 48, 96
_NEIGHBOURS_EACH_SIDE = 16


class Describer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            convolution(4, 24, (3, 4), stride=(1, 2), padding=(1, 1)),
            convolution(24, 40, (3, 3), stride=(2, 2), padding=(1, 1)),
            convolution(40, 64, (3, 3), stride=(2, 2), padding=(1, 1)),
            convolution(64, 64, (3, 3), padding=(1, 1)),
        )
        self.placed = nn.Conv2d(64, 6, 1)
        self.shape = nn.Linear(64 * 6, 96)
        self.spectrum = nn.Linear(64 * 8, 96 + 2)
        self.texture = nn.Linear(128, 48 + _OWN)

    def forward(self, crops: Tensor, lengths: Tensor, portrait: Tensor) -> tuple[Tensor, Tensor]:
        """Descriptions (batch, n, width), and each sound's lowest and highest band (batch, n, 2)."""
        spectra = layers.profile(portrait)
        weights = layers.emphasis(spectra)[:, None, None]
        peak = (crops[:, :, MARGIN:-MARGIN] * weights).amax((2, 3), keepdim=True)
        top = layers.near_peak(crops, peak)
        shown = [image.expand_as(crops) for image in (2 * portrait[:, None], spectra[:, None, :1])]
        with layers.half_precision(crops):
            maps = self.encoder(layers.images([image.flatten(0, 1) for image in (crops, top, *shown)]))
            placed = self.placed(maps).flatten(1).float()
            over_bands, over_time = maps.amax(3), nn.functional.avg_pool2d(maps[:, :, 1:-1], (4, 1))[:, :, 0]
            shape = self.shape(over_bands.flatten(1)).float()
            spectrum = self.spectrum(over_time.flatten(1)).float()
            texture = self.texture(torch.cat([over_bands.amax(2), over_time.mean(2)], 1)).float()
        # The picture itself is one view: it needs no learning, so it holds for sounds unlike any in training.
        picture = ((top - (1.5 - peak).clamp(min=0)).clamp(min=0) * weights)[:, :, MARGIN:-MARGIN]
        picture = nn.functional.avg_pool2d(picture.flatten(0, 1)[:, None], 2).flatten(1)
        views = [picture, placed, shape[:, :48], shape[:, 48:], spectrum[:, :48], spectrum[:, 48:96]]
        band = (0.3 * spectrum[:, 96:] + 1) * (N_BANDS / 2)
        measures = [lengths.log().reshape(-1, 1) - 2.5, peak.reshape(-1, 1), band.detach().mean(1, True) / 10]
        described = torch.cat(
            [*(unit(v, 1e-2) for v in [*views, texture[:, :48]]), *measures, texture[:, 48:]], 1
        )
        return described.reshape(crops.shape[0], -1, described.shape[1]), band.reshape(crops.shape[0], -1, 2)


def compare(rows: Tensor, columns: Tensor) -> Tensor:
    """Likeness in each view and difference in each measure: (batch, n_rows, n_columns, PAIR)."""
    views = zip(rows[..., :_COMPARED].split(VIEWS, 2), columns[..., :_COMPARED].split(VIEWS, 2), strict=True)
    likeness = torch.stack([row @ column.transpose(1, 2) for row, column in views], 3)
    measures = slice(_COMPARED, _COMPARED + _MEASURES)
    difference = rows[:, :, None, measures] - columns[:, None, :, measures]
    # The logarithm tells "alike" from "the same", which is what stereotyped songs need.
    return torch.cat([-(1.01 - likeness).clamp(min=0.005).log() - 1, difference, 2 * difference.abs()], 3)


class Relation(nn.Module):
    """What a set of others says about each sound, whatever their number."""

    def __init__(self, pair: int, own: int, other: int) -> None:
        super().__init__()
        self.pair, self.own, self.other = (nn.Linear(size, _WIDTH) for size in (pair, own, other))
        self.deeper = nn.Linear(_WIDTH, _WIDTH)

    def forward(self, pairs: Tensor, own: Tensor, heard: Tensor, mask: Tensor) -> Tensor:
        """`heard` is `self.other` of the others, laid out like `pairs`."""
        messages = self.deeper((self.pair(pairs) + self.own(own)[:, :, None] + heard).relu()).relu()
        mask = mask[..., None]
        return torch.cat([(messages * mask).amax(2), masked_mean(messages, mask, 2)], 2)


def _update(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, _STATE))


class Judge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        own = _MEASURES + _OWN + _TASK
        self.to_examples = Relation(PAIR, own, _MEASURES + _OWN + PAIR)
        self.first = _update(2 * _WIDTH + own + 1)
        self.to_negatives = Relation(PAIR, _STATE, _STATE)
        self.second = _update(_WIDTH + _STATE)
        self.to_neighbours = Relation(PAIR + 1, _STATE, _STATE)
        self.third = _update(2 * _WIDTH + _STATE)
        self.alone, self.together = nn.Linear(_STATE, 1), nn.Linear(_STATE, 1)

    def forward(
        self,
        candidates: Tensor,
        scores: Tensor,
        times: Tensor,
        examples: Tensor,
        present: Tensor,
        negatives: Tensor,
        negative_scores: Tensor,
    ) -> Tensor:
        """Each candidate's logit on its own and with its neighbours' evidence: (batch, n, 2).

        Candidates are in time order. A candidate or negative whose proposer's score is zero is padding.
        """
        n_examples = examples.shape[1]
        index = torch.arange(n_examples, device=examples.device)
        others = (present[:, :, None] * present[:, None] * (index[:, None] != index))[..., None]
        among = compare(examples, examples)
        typicality = masked_mean(among, others, 2)
        usual = masked_mean(typicality, present[..., None], 1)
        spread = masked_mean((among - usual[:, None, None]).abs().flatten(1, 2), others.flatten(1, 2), 1)
        count = present.sum(1, keepdim=True).clamp(max=12)
        task = torch.cat([usual, 2 * spread, count.log() - 1.5, 2 / count], 1)[:, None]
        heard = self.to_examples.other(torch.cat([examples[..., _COMPARED:], typicality], 2))[:, None]

        def against_examples(sounds: Tensor, proposed: Tensor) -> Tensor:
            own = torch.cat([sounds[..., _COMPARED:], task.expand(-1, sounds.shape[1], -1)], 2)
            verdict = self.to_examples(compare(sounds, examples), own, heard, present[:, None])
            return self.first(torch.cat([verdict, own, 3 * proposed[..., None]], 2))

        state = against_examples(candidates, scores)
        warned = self.to_negatives.other(against_examples(negatives, negative_scores))[:, None]
        known = (negative_scores > 0)[:, None].to(state.dtype)
        # Only the strongest message counts, so that many harmless negatives dilute nothing.
        warning = self.to_negatives(compare(candidates, negatives), state, warned, known)[..., :_WIDTH]
        state = state + self.second(torch.cat([warning, state], 2))
        conferred = state + self.third(torch.cat([self._confer(candidates, scores, times, state), state], 2))
        return torch.cat([self.alone(state), self.together(conferred)], 2)

    def _confer(self, candidates: Tensor, scores: Tensor, times: Tensor, state: Tensor) -> Tensor:
        batch, n, _ = candidates.shape
        steps = torch.arange(1, _NEIGHBOURS_EACH_SIDE + 1, device=state.device)
        wanted = torch.arange(n, device=state.device)[:, None] + torch.cat([-steps, steps])
        index = wanted.clamp(min=0).clamp(max=n - 1)
        apart = (times[:, index] - times[..., None]).abs()
        mask = (wanted == index) & (scores[:, index] > 0) & (apart < NEIGHBOUR_FRAMES)
        pairs = compare(candidates, candidates).gather(2, index[None, ..., None].expand(batch, -1, -1, PAIR))
        pairs = torch.cat([pairs, (apart.clamp(3, 300).log() - 4)[..., None]], 3)
        heard = self.to_neighbours.other(state)[:, index]
        return self.to_neighbours(pairs, state, heard, mask.to(state.dtype))
