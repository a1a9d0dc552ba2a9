"""The inputs that docs/text.md names."""

from tests.text.corpora import json_lines, write


def prepare(folder):
    (folder / "posts.jsonl").write_text(json_lines(write(90)), "utf-8")
    (folder / "new-posts.jsonl").write_text(json_lines(write(9, seed=1)), "utf-8")
    (folder / "queries.txt").write_text("a rocket to the planets\nbaking with butter\n")
