"""`mottle apply`."""

import argparse
from pathlib import Path

from mottle.cli.running import add_arguments, run_task
from mottle.corpus import File
from mottle.models import model_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model file, or the folder that holds it.")
    add_arguments(parser, "apply", "New data, of the kind that the model was fitted on.")
    parser.add_argument(
        "--labels", type=Path, metavar="FILE", help="True labels, to score against."
    )


def run(args: argparse.Namespace) -> None:
    attachments = {"model": model_file(args.model)}
    if args.labels:
        attachments["labels"] = File.from_path(args.labels)
    run_task("apply", args, attachments)
