"""The first step: tables of points become shards of samples."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mottle.arrays import Array
from mottle.bundle import Bundle
from mottle.corpus import File
from mottle.discovery.points.tissue import Sample, arrange, batches
from mottle.errors import InputError
from mottle.readers.points import Columns, Points, find_points, read_point_table
from mottle.steps import Context


def read(files: Sequence[File], given: Columns, liked: Columns, context: Context) -> Bundle:
    """Rows are numbered through all the tables that could be read, and no two share a sample."""
    tables, skipped = {}, []
    for done, file in enumerate(files):
        context.advance(done / len(files) / 2)
        try:
            tables[file.name] = find_points(read_point_table(file), file.name, given, liked)
        except InputError as error:
            skipped.append({"name": file.name, "reason": str(error)})
    if not tables:
        raise InputError(skipped[0]["reason"])
    categories = sorted({name for points in tables.values() for name in points.categories.names})
    names, found = [], []
    for name, sample in _arranged(tables, categories):
        names.append(name)
        found.append(sample)
        context.advance(0.5)
    if not found:
        raise InputError(f"{next(iter(tables))} has no row with coordinates")
    shards = list(batches(found))
    counts = np.bincount(np.concatenate([each.words for each in found]), minlength=len(categories))
    rows, placed = sum(len(points.positions) for points in tables.values()), sum(map(len, found))
    notices = [_columns_notice(points.columns, given) for points in tables.values()]
    if placed < rows:
        notices.append(f"{rows - placed:,} of {rows:,} rows lack a coordinate and get no topic")
    if categories[0] == "" and counts[0]:
        notices.append(f"{counts[0]:,} points have no category, and count as one of their own")
    columns = next(iter(tables.values())).columns
    note = {
        "files": {name: points.columns for name, points in tables.items()},
        "rows": rows,
        "shards": len(shards),
        "samples": names,
        "categories": categories,
        "counts": counts.tolist(),
        "skipped": skipped,
        "notices": list(filter(None, notices)),
        "summary": {"points": placed, "samples": len(found), "columns": columns},
    }
    arrays = {f"{i}.{key}": a for i, shard in enumerate(shards) for key, a in _pack(shard).items()}
    return Bundle(note, arrays)


def samples(points: Bundle, shard: int) -> list[Sample]:
    """The samples of one shard in the output of `read`."""
    keys = "rows", "positions", "steps", "words", "radii"
    rows, positions, steps, words, radii = (points.arrays[f"{shard}.{key}"] for key in keys)
    whole = Sample(rows, positions, steps if len(steps) else None, words, radii)
    bounds = itertools.pairwise(points.arrays[f"{shard}.bounds"])
    return [replace(whole[a:b], radii=own) for (a, b), own in zip(bounds, radii, strict=True)]


def _arranged(tables: dict[str, Points], categories: list[str]) -> Iterator[tuple[str, Sample]]:
    numbers, first_row = {name: word for word, name in enumerate(categories)}, 0
    for file, points in tables.items():
        words = np.array([numbers[name] for name in points.categories.names], np.int32)
        words = words[points.categories.codes]
        for code, sample in arrange(points.positions, points.times, words, points.samples.codes):
            name = [file if len(tables) > 1 else "", points.samples.names[code]]
            yield " / ".join(filter(None, name)), replace(sample, rows=sample.rows + first_row)
        first_row += len(words)


def _pack(shard: Sequence[Sample]) -> dict[str, Array]:
    def joined(key: str) -> Array:
        parts: list[Any] = [getattr(sample, key) for sample in shard]
        return np.empty(0) if parts[0] is None else np.concatenate(parts)

    return {
        **{key: joined(key) for key in ("rows", "positions", "steps", "words")},
        "radii": np.stack([sample.radii for sample in shard]),
        "bounds": np.cumsum([0, *map(len, shard)]),
    }


def _columns_notice(columns: dict[str, str], given: Columns) -> str | None:
    """Say what was guessed, so that a wrong guess does not pass in silence."""
    guessed = [
        f"{name!r} as {role}"
        for role, name in columns.items()
        if not given.get(role) and name.casefold() not in {role, "cell_type"}
    ]
    return f"read the columns {', '.join(guessed)}" if guessed else None
