"""`mottle search`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from mottle.cli.main import printable
from mottle.corpus import File
from mottle.errors import InputError
from mottle.text.matches import Kind, Matches

_HEADER = ["query", "document", "score"], ["query", "term", "score"]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="An index, its folder, or its name on --server.")
    # With nargs="*", argparse would find no words once a flag has come before them.
    add("words", nargs="+", metavar="WORDS", help="What to search for.").required = False
    add("--queries", type=Path, metavar="FILE", help="JSON Lines, a table, or a query a line.")
    add("--top", type=int, default=10, metavar="N", help="Results for each query. Default: 10.")
    add("--out", type=Path, metavar="FILE", help="Write query,document,score rows to this file.")
    add("--overwrite", action="store_true", help="Replace a file that is not an earlier search's.")
    add("--server", metavar="HOST:PORT", help="Search on this service.")
    add = parser.add_mutually_exclusive_group().add_argument
    like = "Take each query as a document's id, and find similar documents."
    add("--like", dest="kind", action="store_const", const="documents", help=like)
    add("--terms", dest="kind", action="store_const", const="terms", help="Find similar terms.")
    parser.set_defaults(kind="words")


def run(args: argparse.Namespace) -> None:
    if bool(args.words) == bool(args.queries):
        raise InputError("give either words to search for or --queries FILE")
    if args.out and not args.overwrite:
        _check_destination(args.out)
    names, queries = _read_queries(args.queries) if args.queries else [[" ".join(args.words)]] * 2
    results = _search(args.model, args.server, args.kind, queries, args.top)
    for name, (hits, unknown) in zip(names, results, strict=True):
        if unknown or not hits:
            ignored = f"; not in the index: {', '.join(unknown)}" if unknown else ""
            verdict = "was searched in part" if hits else "has no known word"
            if args.kind == "documents" and not hits:
                verdict = "has no known word, or is the only document"
            message = f"query {name!r} {verdict}{ignored}"
            if not (hits or args.queries):
                raise InputError(message)
            print(printable(message), file=sys.stderr)
    if args.out:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_bytes(_as_csv(names, results, args.kind))
    elif args.queries:
        print(_as_csv(names, results, args.kind).decode(), end="")
    else:
        width = max(len(hit.name) for hit in results[0].hits)
        for hit in results[0].hits:
            print(printable(f"{hit.score:6.3f}  {hit.name:{width}}  {hit.excerpt}".rstrip()))


def _check_destination(out: Path) -> None:
    """Earlier results may be replaced. Anything else could be the user's data."""
    if out.is_file():
        with out.open("rb") as stream:
            header = stream.readline(100).decode(errors="replace").strip()
        if header and header.split(",") not in _HEADER:
            raise InputError(f"{out} is not a search's result; name a new file, or use --overwrite")


def _read_queries(path: Path) -> tuple[list[str], list[str]]:
    """Names and texts. A query without an id is named by its line or row, from 1."""
    from mottle.readers.texts import read_documents

    records = enumerate(read_documents(File.from_path(path), lines=True), 1)
    found = [
        (name or str(row), text.strip()) for row, (name, text) in records if name or text.strip()
    ]
    if not found:
        raise InputError(f"{path} holds no queries")
    return [name for name, _ in found], [text for _, text in found]


def _search(
    model: str, server: str | None, kind: Kind, queries: Sequence[str], top: int
) -> list[Matches]:
    if server:
        from mottle.client import Client

        with Client(server) as client:
            return client.search(model, queries, top, kind=kind)
    from mottle.models import load
    from mottle.text.index_model import Index

    if not isinstance(index := load(model), Index):
        raise InputError(f"{model} is a model of {index.kind}; `mottle index` builds an index")
    return index.find(kind, queries, top)


def _as_csv(names: Sequence[str], results: Sequence[Matches], kind: Kind) -> bytes:
    from mottle.readers.tables import to_csv

    columns = (
        [name for name, (hits, _) in zip(names, results, strict=True) for _ in hits],
        [hit.name for hits, _ in results for hit in hits],
        [round(hit.score, 7) for hits, _ in results for hit in hits],
    )
    return to_csv(dict(zip(_HEADER[kind == "terms"], columns, strict=True)))
