"""The third network: it weighs each proposal against the examples and the negatives."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fewcall.training.frame import layers
from fewcall.training.frame.describer import MEASURES, OWN, PAIR, VIEWS, compare, features_of
from fewcall.training.frame.layers import masked_mean

_TASK = 3 * PAIR + 2
_WIDTH, _STATE = 64, 128
_OCTAVES = tuple(6 + 1.5 * i for i in range(8))  # above 1 Hz
_LIKENESSES = VIEWS + 2
_LINEAR_INPUTS = 3 * 3 + 2 * MEASURES + 5 + len(_OCTAVES)
_LEAD_KNOTS = (-0.3, 0.0, 0.3)
_CLEARLY_NEARER = 0.5


class Relation(nn.Module):
    """What each of a set of others says about each sound: (batch, n, n_others, _WIDTH)."""

    def __init__(self, own: int, other: int) -> None:
        super().__init__()
        self.pair, self.own, self.other = (nn.Linear(size, _WIDTH) for size in (PAIR, own, other))
        self.deeper = nn.Linear(_WIDTH, _WIDTH)

    def forward(self, pairs: Tensor, own: Tensor, others: Tensor, mask: Tensor) -> Tensor:
        with layers.half_precision(pairs):
            hidden = self.pair(pairs) + self.own(own)[:, :, None] + self.other(others)[:, None]
            messages = self.deeper(hidden.relu()).relu()
        return messages * mask[:, None, :, None].to(messages.dtype)


def _update(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 192), nn.ReLU(), nn.Linear(192, _STATE))


class Match(NamedTuple):
    """What is made of each sound after it has met the examples."""

    state: Tensor
    best: Tensor  # in each view, its likeness to the nearest example
    linear: Tensor  # a logit from a few likenesses and differences alone


class Judge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        own = MEASURES + OWN + _TASK + 1
        self.to_examples = Relation(own, MEASURES + OWN + 2 * PAIR)
        self.first, self.refine = _update(2 * _WIDTH + own + PAIR), _update(_STATE)
        self.to_negatives = Relation(_STATE, _STATE)
        self.second = _update(2 * _WIDTH + _STATE + 1)
        self.niche = nn.Linear(len(_OCTAVES), _STATE, bias=False)
        self.best, self.lead = (nn.Linear(_LIKENESSES, _STATE, bias=False) for _ in range(2))
        for shortcut in (self.niche, self.best, self.lead):
            nn.init.zeros_(shortcut.weight)
        self.linear = nn.Linear(_LINEAR_INPUTS, 1)
        nn.init.zeros_(self.linear.weight)
        self.lead_weights = nn.Parameter(torch.full((len(_LEAD_KNOTS),), 0.4))
        self.matched, self.contrasted = nn.Linear(_STATE, 1), nn.Linear(_STATE, 1)

    def match(
        self, sounds: Tensor, scores: Tensor, examples: Tensor, present: Tensor, centre_hz: Tensor
    ) -> Match:
        index = torch.arange(examples.shape[1], device=examples.device)
        others = (present[:, :, None] * present[:, None] * (index[:, None] != index))[..., None]
        among = compare(examples, examples)
        typicality, nearest = (
            masked_mean(among, others, 2),
            ((among + 3) * others).amax(2) - 3 * others.amax(2),
        )
        usual, closest = (masked_mean(x, present[..., None], 1) for x in (typicality, nearest))
        spread = masked_mean((among - usual[:, None, None]).abs().flatten(1, 2), others.flatten(1, 2), 1)
        count = present.sum(1, keepdim=True)
        task = torch.cat([usual, closest, 2 * spread, count.clamp(max=24).log() - 1.5, 2 / count], 1)

        proposed = 0.5 * (scores[..., None] + 0.01).log() + 1
        own = torch.cat([features_of(sounds), task[:, None].expand(-1, sounds.shape[1], -1), proposed], 2)
        pairs = compare(sounds, examples)
        messages = self.to_examples(
            pairs, own, torch.cat([features_of(examples), typicality, nearest], 2), present
        )
        mean_pair = masked_mean(pairs, present[:, None, :, None], 2)
        heard = [messages.amax(2).float(), messages.sum(2).float() / count[:, None], mean_pair, own]
        # Where few animals call, a loose match is more likely to be right.
        niche = (1 - (centre_hz.log() / math.log(2) - layers.constant(_OCTAVES, sounds)).abs() / 1.5).clamp(
            min=0
        )
        best = _best_likeness(pairs, present)
        state = self.first(torch.cat(heard, 2)) + self.niche(niche)[:, None] + self.best(best)
        fainter = (-pairs[..., _LIKENESSES + 1]).relu()
        setting = torch.cat([_pool_views(closest), task[:, -2:], niche], 1)[:, None]
        few = [
            *map(_pool_views, (best, mean_pair)),
            mean_pair[..., _LIKENESSES:],
            masked_mean(fainter, present[:, None], 2)[..., None],
            features_of(sounds)[..., 1:2] - 1,
            proposed,
            setting.expand(-1, sounds.shape[1], -1),
        ]
        linear = 4 * (self.linear(torch.cat(few, 2))[..., 0] + best[..., :VIEWS].mean(2))
        return Match(state + self.refine(state), best, linear)

    def contrast(
        self, sounds: Tensor, match: Match, negatives: Tensor, their_state: Tensor, known: Tensor
    ) -> Tensor:
        """The logit after meeting the negatives. `known` is zero for those that are padding."""
        pairs, state = compare(sounds, negatives), match.state
        messages = self.to_negatives(pairs, state, their_state, known)
        count = known.sum(1)[:, None, None].expand(-1, state.shape[1], -1)
        heard = [messages.amax(2).float(), messages.sum(2).float() / (count + 3), count / (count + 6), state]
        # How much nearer a negative is than any example. The direct path to the logit is quickly learned.
        lead = (_best_likeness(pairs, known) - match.best).clamp(min=-1)
        warned = self.second(torch.cat(heard, 2)) + self.lead(lead + 1)
        unwarned = self.second(torch.cat([*map(torch.zeros_like, heard[:-1]), state], 2))
        # Negatives have no say about a sound that is clearly nearer an example, so they cannot hide it.
        say = (1 + lead.mean(2, keepdim=True) / _CLEARLY_NEARER).clamp(0, 1)
        state = state + unwarned + say * (warned - unwarned)
        hinges = (lead.mean(2, keepdim=True) - layers.constant(_LEAD_KNOTS, lead)).relu()
        return self.contrasted(state)[..., 0] - 3 * hinges @ self.lead_weights


def _pool_views(pairs: Tensor) -> Tensor:
    """The mean likeness in the learned views, and the two likenesses of the pictures."""
    return torch.cat([pairs[..., :VIEWS].mean(-1, keepdim=True), pairs[..., VIEWS:_LIKENESSES]], -1)


def _best_likeness(pairs: Tensor, mask: Tensor) -> Tensor:
    return (pairs[..., :_LIKENESSES] - 9 * (1 - mask)[:, None, :, None]).amax(2)
