"""Dispatch to one module for each command. Only the command that was asked for is imported."""

import argparse
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import mottle
from mottle.errors import MottleError

COMMANDS = {
    "discover": "find topics in images, video or points, and label everything",
    "topics": "find the topics of texts by LDA",
    "index": "build a semantic search index of texts by LSA",
    "search": "search an index",
    "train": "train a classifier on labelled images or vectors",
    "apply": "label new data with a saved model",
    "evaluate": "score a result against the truth",
    "serve": "run the gRPC gateway",
    "worker": "run a Celery worker",
    "jobs": "list, watch, cancel and fetch the jobs of a service",
    "plugins": "list, show, check and start plugins",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        args = _parser(arguments[0] if arguments else None).parse_args(arguments or ["--help"])
        args.run(args)
    except BrokenPipeError:  # whoever read the output, such as `head`, has enough
        os._exit(128 + signal.SIGPIPE)
    except (MottleError, OSError) as error:
        print(f"mottle: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mottle: interrupted", file=sys.stderr, flush=True)
        os._exit(128 + signal.SIGINT)  # a plain exit would wait for threads in native code
    return 0


def program() -> NoReturn:
    """The command as a process. Collecting cycles is a tenth of a short run, mostly in imports."""
    if sys.argv[1:2] not in (["serve"], ["worker"]):
        gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def printable(text: str) -> str:
    """One line, on which a file's name cannot act as a terminal's control code."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="mottle", description=mottle.__doc__)
    parser.add_argument("--version", action="version", version=f"mottle {mottle.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = importlib.import_module(f"mottle.cli.{name}")
            command.set_defaults(run=module.run)
            module.configure(command)
    return parser
