"""`mottle discover`."""

import argparse

from mottle.cli.running import add_arguments, run_task


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser, "discover", "A folder of images, a video or a table of points.")


def run(args: argparse.Namespace) -> None:
    run_task("discover", args)
