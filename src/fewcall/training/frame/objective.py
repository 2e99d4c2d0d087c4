"""One training step's episodes: marking examples, running both networks, and the losses."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from fewcall.features.scaled import N_BANDS
from fewcall.methods.frame.boxes import is_repeat, lengths, overlap_over_union, overlaps
from fewcall.methods.frame.model import VIEWS
from fewcall.training.frame import layers
from fewcall.training.frame.judge import Describer, Judge, compare
from fewcall.training.frame.proposer import Proposer, proposals
from fewcall.training.frame.scenes import HIGH, LOW, MOST_CALLS, SUPPORT_FRAMES, SURE, from_bytes

_EXAMPLES, _NEGATIVES, _CANDIDATES = 10, 8, 38
_EXAMPLE_COUNTS = (1, 1, 2, 2, 3, 4, *[5] * 14, 6, 7, 8, 10, 10, 10)
_WEAKEST = 0.07
_DESCRIBED_SHARE = 0.6
_FALSE_ALARM_WEIGHT = 2.0  # real recordings lack the animal far more often than scenes do
LOSS_NAMES = ("frames", "boxes", "views", "alone", "together", "bands")


class FrameNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.proposer, self.describer, self.judge = Proposer(), Describer(), Judge()


class Marked(NamedTuple):
    boxes: Tensor  # (batch, _EXAMPLES, 2)
    in_band: Tensor  # (batch, _EXAMPLES, N_BANDS)
    present: Tensor  # (batch, _EXAMPLES)


def losses(network: FrameNetwork, level_bytes: Tensor, calls: Tensor) -> Tensor:
    """The LOSS_NAMES for scenes that hold the support, then the query."""
    levels = from_bytes(level_bytes)
    levels = levels * (0.85 + 0.3 * _chance(levels))[..., None]
    marked = _mark_examples(calls[:, :MOST_CALLS])
    example_crops = layers.crop(levels, marked.boxes)
    portrait = layers.portrait(example_crops, marked.in_band, marked.present)
    keys, pooled = network.proposer.encode(levels, portrait)
    prototypes = network.proposer.prototypes(keys[:, :SUPPORT_FRAMES], marked.boxes)
    outputs = network.proposer(keys, pooled, prototypes, lengths(marked.boxes), marked.present)

    with torch.no_grad():
        peaks, frame_boxes = proposals(outputs)
        in_support = torch.arange(peaks.shape[1], device=peaks.device) < SUPPORT_FRAMES
        negative_scores, negative_boxes = _negatives(*_best(peaks * in_support, frame_boxes), calls, marked)
        # People search the marked recording too, and meet their own examples there.
        searched = in_support == (_chance(peaks) < 0.12)
        scores, boxes = _candidates(*_best(peaks * searched, frame_boxes))
        unmarked = torch.cat([negative_boxes, boxes], 1)
        crops = torch.cat([example_crops, layers.crop(levels, unmarked)], 1)
        # Many slots are padding, so a fixed share is described and any overflow loses its weakest.
        claims = torch.cat([2 * marked.present, negative_scores, scores], 1)
        strongest, kept = claims.flatten().topk(int(_DESCRIBED_SHARE * claims.numel()))
        negative_scores, scores = (x * (x > strongest[-1]) for x in (negative_scores, scores))
    described, bands = _describe(network, crops, torch.cat([marked.boxes, unmarked], 1), portrait, kept)
    examples, negatives, candidates = described.split([_EXAMPLES, _NEGATIVES, _CANDIDATES], 1)
    times = boxes.mean(2)
    logits = network.judge(candidates, scores, times, examples, marked.present, negatives, negative_scores)

    fit = overlap_over_union(boxes, calls[..., :2])
    best_fit, nearest = (fit * calls[:, None, :, SURE]).max(2)
    truth = ((best_fit - 0.22) / 0.25).clamp(0, 1)
    weight = (scores > 0) * ((truth > 0) | (fit.amax(2) < 0.2))
    weight = weight * torch.where(fit.amax((1, 2)) < 0.2, _FALSE_ALARM_WEIGHT, 1.0)[:, None]
    likeness = compare(candidates, examples)[..., 1 : len(VIEWS)].mean(3)
    by_views = 4 * layers.masked_mean(likeness, marked.present[:, None], 2) - 1
    verdicts = [cross_entropy(x, truth, weight, reduction="sum") for x in (by_views, *logits.unbind(2))]
    band_error = (bands[:, -_CANDIDATES:] - _rows(calls, nearest)[..., LOW : HIGH + 1]).abs().mean(2)
    views, alone, together = torch.stack(verdicts) / weight.sum().clamp(min=1)
    band_loss = layers.masked_mean(band_error.flatten(), (truth * weight).flatten(), 0)
    return torch.stack(
        [*_frame_losses(outputs, calls), 0.15 * views, 0.5 * alone, together, 0.02 * band_loss]
    )


def _describe(
    network: FrameNetwork, crops: Tensor, boxes: Tensor, portrait: Tensor, kept: Tensor
) -> list[Tensor]:
    """Descriptions and bands of the `kept` slots, counted through the batch; zeros in the others."""
    slots = crops.shape[:2]
    chosen = crops.flatten(0, 1)[kept, None], lengths(boxes).flatten()[kept, None]
    return [
        part.new_zeros(slots.numel(), part.shape[2]).index_copy(0, kept, part[:, 0]).unflatten(0, slots)
        for part in network.describer(*chosen, portrait[kept // slots[1]])
    ]


def _frame_losses(outputs: Tensor, calls: Tensor) -> tuple[Tensor, Tensor]:
    times = torch.arange(outputs.shape[2], device=outputs.device) + 0.5
    onsets, offsets = calls[:, :, 0, None], calls[:, :, 1, None]
    depth, nearest = (torch.minimum(times - onsets, offsets - times) / (offsets - onsets)).max(1)
    call = _rows(calls, nearest)
    inside = (depth > 0).float()
    weight = 1 - inside * (1 - call[..., SURE])
    centredness = (depth.clamp(min=0) / (1 - depth)).sqrt()
    presence = cross_entropy(outputs[:, 0], inside, weight) + cross_entropy(
        outputs[:, 1], centredness, weight
    )
    reach = torch.stack([times - call[..., 0], call[..., 1] - times], 1).clamp(min=0.1)
    fit = torch.minimum(outputs[:, 2:], reach).sum(1) / torch.maximum(outputs[:, 2:], reach).sum(1)
    return 1.5 * presence, 0.5 * layers.masked_mean(-fit.log().flatten(), (centredness * weight).flatten(), 0)


def _mark_examples(calls: Tensor) -> Marked:
    """Mark as people do: consecutive or scattered calls, with or without boxes, now and then wrongly."""
    sure = calls[..., SURE]
    counts = torch.tensor(_EXAMPLE_COUNTS).to(calls.device, non_blocking=True)
    count = torch.minimum(counts[(_chance(calls) * len(counts)).long()], sure.sum(1, keepdim=True))
    skipped = (_chance(calls) ** 2 * (sure.sum(1, keepdim=True) - count + 1)).floor()
    in_turn = (sure.cumsum(1) - 1 - skipped) % MOST_CALLS
    order = torch.where(_chance(calls) < 0.65, in_turn, torch.rand_like(sure)) + 1000 * (1 - sure)
    slots = torch.arange(_EXAMPLES, device=calls.device)
    chosen = _rows(calls, order.argsort(1).gather(1, slots % count.long()))

    stray = (_chance(calls) < 0.1) & (count > 3) & (slots == 0)
    moved = _chance(calls) * (SUPPORT_FRAMES - 60) - chosen[..., 0]
    boxes = chosen[..., :2] + (stray * moved)[..., None]
    bands = torch.arange(N_BANDS, device=calls.device)
    slack = 1 + 5 * torch.rand_like(boxes) + N_BANDS * (_chance(calls) < 0.75)[..., None]
    in_band = (bands >= chosen[..., LOW, None] - slack[..., :1]) & (
        bands <= chosen[..., HIGH, None] + slack[..., 1:]
    )
    return Marked(boxes, in_band.float(), (slots < count).float())


def _best(peaks: Tensor, frame_boxes: Tensor) -> tuple[Tensor, Tensor]:
    scores, frames = peaks.topk(112, 1)
    boxes = _rows(frame_boxes, frames)
    return scores * ((scores > _WEAKEST) & ~is_repeat(boxes, scores)), boxes


def _candidates(scores: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Mostly the best, but weak ones too where calls are dense; in time order, with the padding last."""
    kept = (scores.sqrt() * (0.3 + torch.rand_like(scores))).topk(_CANDIDATES, 1).indices
    scores, boxes = scores.gather(1, kept), _rows(boxes, kept)
    order = (boxes.mean(2) + 1e4 * (scores == 0)).argsort(1)
    return scores.gather(1, order), _rows(boxes, order)


def _negatives(scores: Tensor, boxes: Tensor, calls: Tensor, marked: Marked) -> tuple[Tensor, Tensor]:
    """Nothing, or the unmarked proposals before the last mark, or those that a reviewer rejected."""
    sure, kind = calls[:, None, :, SURE], _chance(scores)
    cut = (marked.boxes[..., 1] * marked.present).amax(1, keepdim=True)
    unmarked = ((overlaps(boxes, calls[..., :2]) * sure).amax(2) < 0.2 * lengths(boxes)) & (
        boxes[..., 1] < cut
    )
    rejected = (overlap_over_union(boxes, calls[..., :2]).amax(2) < 0.2) & (torch.rand_like(scores) < 0.7)
    scores, kept = (scores * ((kind < 0.25) & unmarked | (kind > 0.65) & rejected)).topk(_NEGATIVES, 1)
    return scores, _rows(boxes, kept)


def _rows(table: Tensor, index: Tensor) -> Tensor:
    return table.gather(1, index[..., None].expand(-1, -1, table.shape[2]))


def _chance(batch: Tensor) -> Tensor:
    """One uniform number an episode, shape (batch, 1)."""
    return torch.rand(len(batch), 1, device=batch.device)
