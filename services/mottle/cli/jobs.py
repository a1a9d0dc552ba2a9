"""`mottle jobs`."""

import argparse
from collections.abc import Iterable

from mottle.cli.main import printable
from mottle.client import Client, Job, Resource

_ACTIONS = {
    "list": "list the jobs, or with KIND the corpora, models or labelings (the default)",
    "get": "describe a job, corpus, model or labeling",
    "wait": "wait until a job is done; fails if the job does",
    "watch": "the same, with progress bars",
    "cancel": "stop a job",
    "fetch": "download a labeling or a model; given a job, wait for its result",
    "upload": "store a file or a folder as a corpus, or a .mottle file as a model",
    "delete": "delete a corpus, a model, a labeling or the record of a finished job",
}


def configure(parser: argparse.ArgumentParser) -> None:
    server = "Default: MOTTLE_SERVER, or 127.0.0.1:50051."
    parser.add_argument("--server", metavar="HOST:PORT", help=server)
    parser.set_defaults(action="list", kind="jobs")
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    for name, summary in _ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(action=name)
        action.add_argument("--server", metavar="HOST:PORT", help=server, default=argparse.SUPPRESS)
        if name == "list":
            kinds = ["jobs", "corpora", "models", "labelings"]
            action.add_argument("kind", nargs="?", choices=kinds, default="jobs")
        elif name == "upload":
            action.add_argument("path", metavar="PATH")
        else:
            action.add_argument("name", metavar="NAME", type=_full_name)
        if name == "fetch":
            action.add_argument("--out", metavar="PATH", required=True, help="Where to put it.")
            action.add_argument("--overwrite", action="store_true", help="Replace an earlier one.")


def run(args: argparse.Namespace) -> None:
    with Client(args.server) as client:
        match args.action:
            case "list":
                _show(client.jobs() if args.kind == "jobs" else client.resources(args.kind))
            case "get" if args.name.startswith("operations/"):
                for field, value in vars(client.job(args.name)).items():
                    if value not in ("", None):
                        print(f"{field:12} {printable(str(value))}")
            case "get":
                _show([client.get(args.name)])
            case "cancel":
                client.cancel(args.name)
                _show([client.job(args.name)])
            case "delete":
                client.delete(args.name)
            case _:
                _run_long(client, args)


def _run_long(client: Client, args: argparse.Namespace) -> None:
    from mottle.cli.bars import progress_bars

    with progress_bars(quiet=args.action == "wait") as progress:
        if args.action == "upload" and args.path.endswith(".mottle"):
            line = client.upload_model(args.path).name
        elif args.action == "upload":
            line = client.upload(args.path, progress=progress).name
        elif args.action == "fetch":
            if args.name.startswith("models/"):
                client.download_model(args.name, args.out, overwrite=args.overwrite)
            else:
                client.fetch(args.name, args.out, overwrite=args.overwrite, progress=progress)
            line = f"Wrote {args.out}"
        else:
            job = client.wait(args.name, progress)
            if job.error:
                raise job.error
            line = _line(job)
    print(line)


def _full_name(name: str) -> str:
    return name if "/" in name else f"operations/{name}"


def _show(entries: Iterable[Job | Resource]) -> None:
    for entry in entries:
        print(_line(entry))


def _line(entry: Job | Resource) -> str:
    start = f"{entry.name}  {entry.create_time.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(entry, Resource):
        content = entry.kind or f"{entry.file_count:,} files"
        return f"{start}  {content:>15}  {entry.size_bytes / 1e6:>9,.1f} MB"
    progress = f"{entry.stage} {entry.fraction:.0%}" if entry.stage else ""
    detail = str(entry.error or "") or entry.obstacle or progress or entry.labeling
    return printable(f"{start}  {entry.task:8}  {entry.state:9}  {detail}".rstrip())
