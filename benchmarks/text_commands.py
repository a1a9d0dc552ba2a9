"""`mottle topics` and `mottle index` on the newsgroups, beside peers/text_scripts.py."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MOTTLE, data, print_table, process_cost
from benchmarks.peers.text_scripts import NEWSGROUPS


def rows(scratch: Path) -> Iterator[list[object]]:
    source = data() / NEWSGROUPS
    for task, rounds in {"topics": 1, "index": 2}.items():
        script = [sys.executable, "-m", "benchmarks.peers.text_scripts", task, source, scratch]
        command = [*MOTTLE, task, source, "--out", scratch / task, "--overwrite", "--quiet"]
        for threads in (1, 2):
            peer, ours = (
                min(process_cost(each, threads) for _ in range(rounds))
                for each in ([*script, threads], [*command, "--threads", threads])
            )
            sizes = round(peer.megabytes), round(ours.megabytes)
            yield [task, threads, peer.seconds, ours.seconds, ours.seconds / peer.seconds, *sizes]


if __name__ == "__main__":
    header = ["Command", "Threads", "Script, s", "Mottle, s", "Ratio", "Script, MB", "Mottle, MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("Text to topics and to an index, whole process", header, rows(Path(folder)))
