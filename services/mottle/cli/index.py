"""`mottle index`."""

import argparse

from mottle.cli.running import add_arguments, run_task
from mottle.cli.topics import TEXTS


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, "index", TEXTS)
    parser.add_argument(
        "--add-to", metavar="MODEL", help="Write this index with INPUT added, without refitting."
    )


def run(args: argparse.Namespace) -> None:
    run_task("index", args, model=args.add_to)
