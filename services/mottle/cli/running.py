"""What the commands that run a task share: flags made from its options, and the run itself."""

import argparse
import contextlib
import json
import signal
import sys
from pathlib import Path
from typing import Any

from mottle import local, tasks
from mottle.cli.bars import progress_bars
from mottle.cli.main import printable
from mottle.corpus import Corpus, File
from mottle.errors import InputError
from mottle.models import model_file
from mottle.result import Result

_SKIPS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser, task: str, input_help: str) -> None:
    parser.add_argument("input", metavar="INPUT", help=input_help)
    parser.add_argument("--out", metavar="DIR", help="The folder for the result.")
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="Leave out matching files or folders, as in '*_GT.bmp'. Repeatable.",
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace an earlier result.")
    for name, field in tasks.find(task).options.model_fields.items():
        flag, summary = "--" + name.replace("_", "-"), " ".join((field.description or "").split())
        shared: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS}
        if name == "settings":
            summary = "One of a plugin's own options; `mottle plugins` lists them. Repeatable."
            shared |= {"action": "append", "metavar": "KEY=VALUE", "type": parse_setting}
            flag = "--set"
        elif field.annotation is bool:
            shared["action"] = argparse.BooleanOptionalAction if field.default else "store_true"
        elif field.default_factory in {list, tuple}:
            shared["action"] = "append"
        elif field.default is not None:
            summary += f" Default: {field.default}."
        parser.add_argument(flag, help=summary.replace("%", "%%"), **shared)
    parser.add_argument("--threads", type=int, metavar="N", help="Default: all cores.")
    parser.add_argument("--server", metavar="HOST:PORT", help="Run on this service.")
    parser.add_argument("--detach", action="store_true", help="Print the job's name and leave.")
    parser.add_argument("--quiet", action="store_true", help="Show no progress bars.")


def run_task(
    task: str, args: argparse.Namespace, model: str | None = None, labels: Path | None = None
) -> None:
    """Run `task` here or on `--server`, and tell the user what came of it."""
    fields = tasks.find(task).options.model_fields
    options = {name: value for name, value in vars(args).items() if name in fields}
    options["settings"] = dict(options.get("settings", ()))
    if args.detach and not args.server:
        raise InputError("--detach needs --server")
    if not args.detach and not args.out:
        raise InputError("name a folder for the result with --out")
    attachments: dict[str, Any] = {"labels": File.from_path(labels)} if labels else {}
    if model:
        attachments["model"] = model if args.server else model_file(model)
    corpus = Corpus.from_path(args.input, args.exclude)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    with progress_bars(quiet=args.quiet) as progress:
        delivery = {"out": args.out, "overwrite": args.overwrite, "progress": progress}
        if args.server:
            from mottle.client import Client

            with Client(args.server) as client:
                if args.detach:
                    print(client.submit(task, corpus, options, attachments=attachments))
                    return
                result = client.run(task, corpus, options, attachments=attachments, **delivery)
        else:
            request = tasks.prepare(task, corpus, options, attachments)
            result = local.run(request, threads=args.threads, **delivery)
    announce(result)


def announce(result: Result) -> None:
    skipped = result.run["skipped"]
    lines = [f"skipped {each['name']}: {each['reason']}" for each in skipped[:_SKIPS_SHOWN]]
    if len(skipped) > _SKIPS_SHOWN:
        lines.append(f"skipped {len(skipped) - _SKIPS_SHOWN:,} more, listed in run.json")
    for line in (*lines, *result.run["notices"]):
        print(printable(line), file=sys.stderr)
    print(f"Wrote {result.folder}; open {result.folder / 'report.html'}")


def parse_setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is JSON if it reads as JSON, and otherwise text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, got {text!r}")
    with contextlib.suppress(ValueError):
        return key, json.loads(value, parse_constant=str)
    return key, value
