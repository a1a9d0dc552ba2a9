"""`mottle topics`."""

import argparse

from mottle.cli.running import add_arguments, run_task

TEXTS = "A folder of text files, JSON Lines, a table with a text column, or a sparse matrix."


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, "topics", TEXTS)


def run(args: argparse.Namespace) -> None:
    run_task("topics", args)
