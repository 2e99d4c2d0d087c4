"""What people tell a detector in an episode: the examples that they mark, and the sounds that they reject."""

from typing import NamedTuple

import torch
from torch import Tensor

from fewcall.features.scaled import N_BANDS
from fewcall.methods.frame.boxes import lengths, overlap_over_union, overlaps
from fewcall.training.frame.episodes import FRAMES, MOST_RECORDINGS, NO_CALL
from fewcall.training.frame.layers import constant, rows
from fewcall.training.frame.scenes import HIGH, LOW, SURE

EXAMPLES, NEGATIVES = 24, 32
_FEW = (1, 1, 2, 2, 3, 4, *[5] * 16, 6, 7, 8, 10)


class Marks(NamedTuple):
    boxes: Tensor  # (batch, EXAMPLES, 2)
    in_band: Tensor  # (batch, EXAMPLES, N_BANDS)
    present: Tensor  # (batch, EXAMPLES)
    visited: Tensor  # (batch, MOST_RECORDINGS): the recordings that the person looked through
    exhaustive: Tensor  # (batch, 1), as are the rest
    judged: Tensor  # whether the person rejects detections
    rival: Tensor  # a recording whose animal they take for another species, as only they can know; or -1


def mark_examples(calls: Tensor, recordings: Tensor) -> Marks:
    """Mark as people do: the first calls or scattered ones, with or without boxes, now and then wrongly."""
    numbers = torch.arange(MOST_RECORDINGS, device=calls.device)
    visited = (torch.rand(len(calls), MOST_RECORDINGS, device=calls.device) < 0.5) | (numbers == 0)
    reviewed, sure = chance(calls) < 0.4, calls[..., SURE]
    where = recording_of(calls[..., :2], recordings)
    at_home = (sure * (where == 0)).sum(1, keepdim=True)
    few = constant(_FEW, calls)[(chance(calls) * len(_FEW)).long().clamp(max=len(_FEW) - 1)]
    scattered = sure * torch.where(reviewed, visited.gather(1, where), (where == 0) | (at_home < few))
    many = (scattered.sum(1, keepdim=True) * (0.3 + 0.8 * chance(calls))).round().clamp(5, EXAMPLES)
    count = torch.minimum(torch.where(reviewed, many, few), scattered.sum(1, keepdim=True)).clamp(min=1)
    order = torch.where(~reviewed & (chance(calls) < 0.75), sure.cumsum(1), torch.rand_like(sure))
    slots = torch.arange(EXAMPLES, device=calls.device)
    chosen = rows(calls, (order + 1000 * (1 - scattered)).argsort(1).gather(1, slots % count.long()))

    stray = (chance(calls) < 0.06) & (count > 3) & (slots == 0)
    boxes = chosen[..., :2] + (stray * (300 * chance(calls) - chosen[..., 0]))[..., None]
    bands = torch.arange(N_BANDS, device=calls.device)
    slack = 1 + 5 * torch.rand_like(boxes) + N_BANDS * (chance(calls) < 0.8)[..., None]
    # Confirmed detections bring a band, which the marks before them may lack.
    slack = slack - N_BANDS * (reviewed & (slots >= 5) & (chance(calls) < 0.3))[..., None] * (slack > N_BANDS)
    low, high = chosen[..., LOW, None] - slack[..., :1], chosen[..., HIGH, None] + slack[..., 1:]
    in_band, kind = ((bands >= low) & (bands <= high)).float(), chance(calls)
    exhaustive, judged = ~reviewed & (kind < 0.2), kind > 0.7 - 0.55 * reviewed

    unmarked = (where[:, :, None] != recording_of(boxes, recordings)[:, None]).all(2)
    luck, call = (torch.rand_like(sure) * sure * unmarked).max(1, keepdim=True)
    rival = torch.where(judged & (luck > 0) & (chance(calls) < 0.5), where.gather(1, call), -1)
    return Marks(boxes, in_band, (slots < count).float(), visited, exhaustive, judged, rival)


def without_rival(calls: Tensor, recordings: Tensor, marks: Marks) -> Tensor:
    is_rival = recording_of(calls[..., :2], recordings) == marks.rival
    return torch.where(is_rival[..., None], constant(NO_CALL, calls), calls)


def reject(
    boxes: Tensor, logits: Tensor, offered: Tensor, where: Tensor, calls: Tensor, marks: Marks
) -> tuple[Tensor, Tensor]:
    """Which proposals become negatives, and for each slot whether it holds one: both (batch, NEGATIVES).

    None do, or the unmarked ones before the last mark, or the model's best mistakes under review.
    Some reviewers also reject pieces of true calls and calls too faint to be sure of, or slip.
    """
    spans, luck = calls[..., :2], torch.rand_like(logits)
    clear = overlaps(boxes, spans).amax(2) < 0.2 * lengths(boxes)
    misfit = (overlap_over_union(boxes, spans) * calls[:, None, :, SURE]).amax(2) < 0.3
    careless = (chance(logits) < 0.4) & (luck < torch.where(misfit, 0.4, 0.06))
    shown = torch.where(where == marks.rival, luck < 0.4, marks.visited.gather(1, where))
    last = (marks.boxes[..., 1] * marks.present).amax(1, keepdim=True)
    eligible = marks.exhaustive & clear & (boxes[..., 1] < last) | marks.judged & shown & (clear | careless)
    rank, chosen = (logits + torch.randn_like(logits) - 1000 * ~(eligible & offered)).topk(NEGATIVES, 1)
    count = torch.where(marks.exhaustive, NEGATIVES, NEGATIVES ** chance(logits).sqrt())
    return chosen, ((rank > -500) & (torch.arange(NEGATIVES, device=boxes.device) < count)).float()


def recording_of(boxes: Tensor, recordings: Tensor) -> Tensor:
    return recordings.gather(1, boxes.mean(2).long().clamp(0, FRAMES - 1)).long()


def chance(batch: Tensor) -> Tensor:
    """One uniform number an episode, shape (batch, 1)."""
    return torch.rand(len(batch), 1, device=batch.device)
