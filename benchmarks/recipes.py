"""Test the papers' four claims: train each recipe with and without the part, and compare them in pairs.

    python benchmarks/recipes.py FOLDER WORK [--steps N] [--seeds N] [--narrow N] [options of dcase compare]

FOLDER is Development_Set, or a folder of five-shot tasks with --data. The same command resumes.
"""

import argparse
import csv
import sys
from pathlib import Path

from markdown_table import print_table

from fewcall import cli
from fewcall.dcase.comparison import MEAN
from fewcall.files import atomic_text
from fewcall.methods.segment.recipe import load_recipe

# Each claim's recipe without the part, and with it.
CLAIMS = {
    "NEG class": ("protonet-2021", "protonet-2021-neg"),
    "SE block": ("lif-protonet-no-se", "lif-protonet-4"),
    "LIF neurons": ("lif-protonet-no-lif", "lif-protonet-4"),
    "PCEN with ΔMFCC, against log-mel": ("lif-protonet-log-mel", "lif-protonet-4"),
}
EPOCHS = 30


def write_alike(name: str, options: argparse.Namespace) -> Path:
    """All get the same epochs, and held-out training events choose the checkpoint, not the scored labels."""
    encoder, path = load_recipe(name).encoder, options.work / "recipes" / f"{name}.toml"
    with atomic_text(path) as stream:
        stream.write(
            f'extends = "{name}"\n'
            f"[encoder]\nchannels = {[max(channels // options.narrow, 1) for channels in encoder.channels]}\n"
            f"se_reduction = {max(encoder.se_reduction // options.narrow, 1)}\n"
            f'[training]\nselect = "episode-accuracy"\n'
            f"episodes_per_epoch = {max(options.steps // EPOCHS, 1)}\n"
        )
    return path


def report(differences: Path) -> None:
    with differences.open(encoding="utf-8", newline="") as stream:
        pairs = {(row["against"], row["method"], row["subset"]): row for row in csv.DictReader(stream)}
    rows = []
    for claim, (without, with_it) in CLAIMS.items():
        row = pairs[f"{without} (trained)", f"{with_it} (trained)", MEAN]
        gain, low, high = (100 * float(row[name]) for name in ("difference", "low", "high"))
        rows.append((claim, gain, low, high, "helps" if low > 0 else "harms" if high < 0 else "not shown"))
    print_table("What each part adds to mean F", ("Part", "Gain", "95% from", "to", "Finding"), rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("folder")
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=3000, help="episodes in each training")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--narrow", type=int, default=1, help="divide every encoder's channels by this")
    options, others = parser.parse_known_args()
    if options.seeds < 2 or options.narrow < 1:
        parser.error(
            "give --seeds of 2 or more, since one hides training's chance, and --narrow of 1 or more"
        )
    # differences.csv sets each recipe against the earlier ones, so those without the part come first.
    names = dict.fromkeys(name for side in zip(*CLAIMS.values(), strict=True) for name in side)
    arguments = ["dcase", "compare", options.folder, "-o", options.work, *others]
    arguments += [f"--steps={options.steps}", f"--seeds={options.seeds}"]
    code = cli.main([*map(str, arguments), *(f"--train={write_alike(name, options)}" for name in names)])
    if code < 2:
        report(options.work / "differences.csv")
    return code


if __name__ == "__main__":
    sys.exit(main())
