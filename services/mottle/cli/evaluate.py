"""`mottle evaluate`."""

import argparse
import dataclasses
import json
import sys

from mottle.cli.main import printable
from mottle.evaluation import Scores, evaluate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="DIR", help="A result folder.")
    parser.add_argument("--truth", metavar="PATH", help="A folder of masks, one mask, or a table.")
    parser.add_argument(
        "--column", metavar="NAME", help="The column of true classes, in PATH or else labels.csv."
    )
    parser.add_argument(
        "--void",
        metavar="CLASS",
        action="append",
        help="A name, index or #rrggbb to leave out, in place of the usual ones. Repeatable.",
    )
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")


def run(args: argparse.Namespace) -> None:
    scores = evaluate(args.result, args.truth, column=args.column, void=args.void)
    for notice in scores.notices:
        print(printable(notice), file=sys.stderr)
    print(json.dumps(dataclasses.asdict(scores), indent=2) if args.json else _table(scores))


def _table(scores: Scores) -> str:
    rows = [["class", "topic", "IoU", "detection", "false alarm", "F1"]]
    for name, each in scores.classes.items():
        rates = (f"{rate:.4f}" for rate in (each.iou, each.detection, each.false_alarm, each.f1))
        rows.append([printable(name), printable(each.topic or "-"), *rates])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
    totals = (
        f"mIoU {scores.miou:.4f}  accuracy {scores.accuracy:.4f}  purity {scores.purity:.4f}  "
        f"ARI {scores.ari:.4f}  NMI {scores.nmi:.4f}"
    )
    return "\n".join([*lines, "", totals])
