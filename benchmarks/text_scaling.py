"""Time and memory of `index` and `topics` on ten times the newsgroups."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MOTTLE, data, print_table, process_cost
from benchmarks.peers.text_scripts import NEWSGROUPS, read_texts


def rows(scratch: Path) -> Iterator[list[object]]:
    """Ten copies of the posts. Each spells long words its own way, so the vocabulary grows too."""
    pieces = [re.split(r"(?<=[a-z]{9})\b", text) for text in read_texts(data() / NEWSGROUPS)]
    sources = {copies: scratch / f"{copies}.jsonl" for copies in (1, 10)}
    for copies, path in sources.items():
        with path.open("w") as lines:
            for letter in "bcfhjkpqvx"[:copies]:
                lines.writelines(json.dumps({"text": letter.join(each)}) + "\n" for each in pieces)
    for task in ("index", "topics"):
        command = [*MOTTLE, task, "--out", scratch / task, "--overwrite", "--quiet"]
        usual, large = (process_cost([*command, path]) for path in sources.values())
        sizes = round(usual.megabytes), round(large.megabytes)
        yield [task, usual.seconds, large.seconds, large.seconds / usual.seconds, *sizes]


if __name__ == "__main__":
    header = ["Command", "20,000, s", "200,000, s", "Growth", "20,000, MB", "200,000, MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("From 20,000 to 200,000 documents", header, rows(Path(folder)))
