"""`mottle apply`."""

import argparse
from pathlib import Path

from mottle.cli.running import add_arguments, run_task


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="A model, its folder, or its name on --server."
    )
    add_arguments(parser, "apply", "New data, of the kind that the model was fitted on.")
    parser.add_argument(
        "--labels", type=Path, metavar="FILE", help="True labels, to score against."
    )


def run(args: argparse.Namespace) -> None:
    run_task("apply", args, args.model, args.labels)
