"""`mottle train`."""

import argparse
from pathlib import Path

from mottle.cli.running import add_arguments, run_task


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, "train", "A folder of images for each class, a matrix or a table.")
    summary = "The class of each sample: text, a table, NumPy or MATLAB."
    parser.add_argument("--labels", type=Path, metavar="FILE", help=summary)


def run(args: argparse.Namespace) -> None:
    run_task("train", args, labels=args.labels)
