"""Everything that a recipe can choose. The defaults are the DCASE 2024 baseline's.

Each class is a section of a recipe file. Lengths without a unit are frames of 256 samples.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

# Each number carries its lowest and highest allowed value.
Count = Annotated[int, 1, 1_000_000]
CountOrOff = Annotated[int, 0, 1_000_000]
Share = Annotated[float, 0, 1]
Amount = Annotated[float, 0, 1000]
WindowFrames = Annotated[int, 8, 1000]
FeatureKind = Literal["log-mel", "pcen", "mfcc", "delta-mfcc"]


@dataclass(frozen=True)
class FeatureSettings:
    """[features]"""

    rate: Annotated[int, 4000, 500_000] = 22_050  # in hertz
    kinds: tuple[FeatureKind, ...] = ("log-mel",)  # side by side
    peak_normalise: bool = True  # scale the waveform to a peak of 1
    pcen_settled: bool = False  # start PCEN's smoother at the recording's level, not at 1
    margin_s: Share = 0.025  # added to both sides of each annotation
    short_events: Literal["repeat", "context"] = "repeat"  # how a short event fills its window
    lif: Literal["off", "spikes", "potential"] = "off"  # what the neurons give the encoder
    lif_beta: Share = 0.9  # β
    lif_threshold: Amount = 1.0  # θ, in standardised units
    lif_reset: Literal["zero", "subtract"] = "zero"  # after a spike: to zero, or less θ


@dataclass(frozen=True)
class EncoderSettings:
    """[encoder]"""

    kind: Literal["convolutional", "residual", "resnet12"] = "residual"
    channels: tuple[Annotated[int, 1, 2048], ...] = (64, 128, 64)  # one for each block
    se_after: tuple[Count, ...] = ()  # the blocks, from 1, that an SE block follows
    se_reduction: Count = 16  # SE's r
    round_up: bool = False  # pooling keeps an odd last row
    initial_gain: Amount = 1.0  # starting scale of the last block's batch norms


@dataclass(frozen=True)
class TrainingSettings:
    """[training]"""

    loss: Literal["prototypical", "neg-class", "negative-prototypes", "pairwise"] = "negative-prototypes"
    ways: Annotated[int, 2, 1000] = 10  # classes in an episode
    support: Annotated[int, 1, 1000] = 5  # windows of each class
    queries: Annotated[int, 1, 1000] = 5
    fewest_events: Annotated[int, 4, 1_000_000] = 10  # classes with fewer are left out
    windows: tuple[WindowFrames, ...] = (17,)  # each class gets the length nearest to its adaptive one
    crops: Literal["random", "sliding"] = "random"  # anywhere in an event, or at the detection hop
    mask_frames: CountOrOff = 0  # SpecAugment's widest masks
    mask_bands: CountOrOff = 0
    negative_weight: Amount = 1.0  # of false alarms in the pairwise loss
    validation_shots: bool = False  # also train on the validation recordings' shots, which inflates F
    learning_rate: Share = 0.001
    decay: Share = 0.65  # the stepped schedule multiplies the rate by this every decay_epochs
    decay_epochs: Count = 10
    episodes_per_epoch: CountOrOff = 1440  # 0 means one pass over the oversampled windows
    epochs: CountOrOff = 200  # 0 only exports the weights of --start-from
    patience: CountOrOff = 10  # stop after so many epochs without a better score; 0 never does
    # Which weights to keep: by a held-out quarter of each class's events, or by the validation recordings.
    select: Literal["episode-accuracy", "event-f", "last"] = "episode-accuracy"
    # The linear schedule warms up, holds, and falls to zero over the last 70% of the episodes.
    # A model's hash covers its recipe's repr, and must not change for models that predate these two.
    optimiser: Literal["adam", "muon"] = field(default="adam", repr=False)
    schedule: Literal["stepped", "linear"] = field(default="stepped", repr=False)


@dataclass(frozen=True)
class DetectionSettings:
    """[detection]"""

    window: Literal["adaptive", "fixed"] = "adaptive"  # sized from the longest shot, or as below
    fixed_frames: WindowFrames = 17
    fixed_hop: Count = 4
    positives: Literal["all", "random"] = "all"  # all shot windows, or five for every eight queries
    negatives: Literal["recording", "gaps", "search"] = "search"  # the search adds to the labelled gaps
    search_below_frames: CountOrOff = 435  # search when the labelled gaps total less
    negatives_per_pass: Annotated[int, 1, 5000] = 150
    passes: Annotated[int, 1, 20] = 3  # probabilities are averaged over them
    fresh_negatives: bool = True
    logit: Literal["minus-distance", "inverse-distance"] = "minus-distance"
    threshold: Share = 0.5


@dataclass(frozen=True)
class PostSettings:
    """[post]: steps in their order, with m the longest widened shot and L the window."""

    split_long: bool = False  # split events over 2m by a second pass, whose window is the shortest gap
    drop_long: bool = False  # drop events over 2m, before and after merging
    merge: bool = False  # join neighbours that span under m, or lie within half the shortest gap
    extend: bool = False  # add L/2 to both ends when both neighbours are over L + 0.1 s away
    shortest_of_shot: Amount = 0.4  # drop events under this share of the shortest shot
    shortest_s: Amount = 0.0  # and those under these seconds


@dataclass(frozen=True)
class Recipe:
    name: str
    features: FeatureSettings
    encoder: EncoderSettings
    training: TrainingSettings
    detection: DetectionSettings
    post: PostSettings
