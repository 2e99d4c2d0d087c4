"""One training step's episodes: running the networks as detection does, and the losses."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from fewcall.methods.frame.boxes import is_repeat, lengths, overlap_over_union, overlaps
from fewcall.methods.frame.model import MOST_PROTOTYPES, WEAKEST_PROPOSAL
from fewcall.training.frame import layers
from fewcall.training.frame.describer import Describer, likeness, views_of
from fewcall.training.frame.episodes import MOST_RECORDINGS, from_bytes
from fewcall.training.frame.judge import Judge
from fewcall.training.frame.layers import rows
from fewcall.training.frame.marking import (
    EXAMPLES,
    Marks,
    chance,
    mark_examples,
    recording_of,
    reject,
    without_rival,
)
from fewcall.training.frame.proposer import Proposer, proposals
from fewcall.training.frame.scenes import HIGH, LOW, SURE

_PEAKS, _SOUNDS = 224, 72  # an episode; the sounds include the examples
_EMPTY_RECORDINGS = 5  # that each one without the animal stands for, where animals crowd most
LOSS_NAMES = ("frames", "boxes", "linear", "matched", "contrasted", "bands", "pairs")


class FrameNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.proposer, self.describer, self.judge = Proposer(), Describer(), Judge()


def losses(
    network: FrameNetwork, level_bytes: Tensor, calls: Tensor, recordings: Tensor, niche: Tensor
) -> Tensor:
    """The LOSS_NAMES for a batch of episodes."""
    levels = from_bytes(level_bytes) * (0.85 + 0.3 * chance(calls))[..., None]
    marks = mark_examples(calls, recordings)
    mean = layers.mean_spectrogram(layers.crop(levels, marks.boxes), marks.in_band, marks.present)
    keys, pooled = network.proposer.encode(levels, mean)
    leading, present = marks.boxes[:, :MOST_PROTOTYPES], marks.present[:, :MOST_PROTOTYPES]
    outputs = network.proposer(
        keys, pooled, network.proposer.prototypes(keys, leading), lengths(leading), present
    )

    frame_losses, calls = _frame_losses(outputs, calls), without_rival(calls, recordings, marks)

    with torch.no_grad():
        scores, boxes = _sounds(*proposals(outputs), marks)
        where, crops = recording_of(boxes, recordings), layers.crop(levels, boxes)
    sounds, bands = network.describer(crops, lengths(boxes), mean)
    judge = network.judge
    match = judge.match(sounds, scores, sounds[:, :EXAMPLES], marks.present, niche[:, :1])
    matched = judge.matched(match.state)[..., 0]
    negatives, known = reject(boxes, matched.detach(), scores > 0, where, calls, marks)
    contrasted = judge.contrast(sounds, match, rows(sounds, negatives), rows(match.state, negatives), known)

    truth, weight, call = _truth(boxes, calls, recordings, niche[:, 1:])
    is_rejected = torch.zeros_like(scores).scatter(1, negatives, known) > 0
    weight = weight * (scores > 0) * torch.where(_is_marked(boxes, marks) | is_rejected, 0.1, 1.0)
    verdicts = [cross_entropy(x, truth, weight, reduction="sum") for x in (match.linear, matched, contrasted)]
    band_error = (bands - call[..., LOW : HIGH + 1]).abs().mean(2)
    band_loss = layers.masked_mean(band_error.flatten(), (truth * weight).flatten(), 0)
    shares = layers.constant((1.0, 1.0, 1.6), weight) / weight.sum().clamp(min=1)
    others = torch.stack([0.015 * band_loss, 0.1 * _pair_loss(sounds, truth, weight)])
    return torch.cat([frame_losses, shares * torch.stack(verdicts), others])


def _pair_loss(sounds: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    """Any two calls should be more alike than either is to the other sounds of their episode."""
    alike = 4 * likeness(views_of(sounds), views_of(sounds)).mean(1)
    rivals = (alike + (weight * (truth == 0) + 1e-6).log()[:, None]).logsumexp(2, keepdim=True)
    pairs = (truth * weight)[:, :, None] * (truth * weight)[:, None]
    pairs = pairs * (1 - torch.eye(pairs.shape[1], device=pairs.device))
    return ((nn.functional.softplus(rivals - alike) * pairs).sum((1, 2)) / (pairs.sum((1, 2)) + 5)).mean()


def _sounds(peaks: Tensor, frame_boxes: Tensor, marks: Marks) -> tuple[Tensor, Tensor]:
    """Scores and boxes of the examples, which have no score, and then of proposals, mostly strong ones."""
    scores, frames = peaks.topk(_PEAKS, 1)
    boxes = rows(frame_boxes, frames)
    scores = scores * ((scores > WEAKEST_PROPOSAL) & ~is_repeat(boxes, scores))
    luck = (
        torch.rand_like(scores)
        * scores.clamp(max=0.3).sqrt()
        * torch.where(_is_marked(boxes, marks), 0.2, 1.0)
    )
    kept = luck.topk(_SOUNDS, 1).indices.flip(1)
    is_example = nn.functional.pad(marks.present, (0, _SOUNDS - EXAMPLES)) > 0
    marked = nn.functional.pad(marks.boxes, (0, 0, 0, _SOUNDS - EXAMPLES))
    return scores.gather(1, kept) * ~is_example, torch.where(is_example[..., None], marked, rows(boxes, kept))


def _is_marked(boxes: Tensor, marks: Marks) -> Tensor:
    return (overlap_over_union(boxes, marks.boxes) * marks.present[:, None]).amax(2) > 0.5


def _truth(
    boxes: Tensor, calls: Tensor, recordings: Tensor, crowding: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """How right each box is, how much that counts, and the call that it fits best."""
    sure, spans = calls[..., SURE], calls[..., :2]
    fit = overlap_over_union(boxes, spans)
    best_fit, nearest = (fit * sure[:, None]).max(2)
    truth = ((best_fit - 0.25) / 0.25).clamp(0, 1)
    doubt = torch.maximum(2.5 * fit, overlaps(boxes, spans) / lengths(boxes)[..., None]) * (1 - sure[:, None])
    # A recording with one call, or none, matters nearly as much as one that is full of them.
    counts = sure.new_zeros(len(sure), MOST_RECORDINGS).scatter_add(1, recording_of(spans, recordings), sure)
    count = counts.gather(1, recording_of(boxes, recordings))
    weight = torch.where(count > 0, (1 + count / 8) ** -0.5, (_EMPTY_RECORDINGS * crowding).clamp(min=0.5))
    return truth, weight * ((truth > 0) | (doubt.amax(2) < 0.6)), rows(calls, nearest)


def _frame_losses(outputs: Tensor, calls: Tensor) -> Tensor:
    with torch.no_grad():
        times = torch.arange(outputs.shape[2], device=outputs.device) + 0.5
        onsets, offsets = calls[:, :, 0, None], calls[:, :, 1, None]
        depths = torch.minimum(times - onsets, offsets - times) / (offsets - onsets).clamp(min=0.5)
        depth, nearest = (depths * (0.001 + 0.999 * calls[:, :, SURE, None])).max(1)
        call, inside = rows(calls, nearest), (depth > 0).float()
        # A missed call is lost for good, so calls count for more, and short ones for most.
        generosity = (30 / lengths(call[..., :2]).clamp(3, 40)).sqrt()
        weight = 1 - inside + inside * call[..., SURE] * generosity
        centredness = (depth.clamp(min=0) / (1 - depth)).sqrt()
        reach = torch.stack([times - call[..., 0], call[..., 1] - times], 1).clamp(min=0.1)
    presence = cross_entropy(outputs[:, 0], inside, weight) + cross_entropy(
        outputs[:, 1], centredness, weight
    )
    fit = torch.minimum(outputs[:, 2:], reach).sum(1) / torch.maximum(outputs[:, 2:], reach).sum(1)
    misfit = layers.masked_mean(-fit.log().flatten(), (centredness * weight).flatten(), 0)
    return torch.stack([1.5 * presence, 0.6 * misfit])
