"""Find the samples in a matrix, and the label of each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mottle.arrays import Array
from mottle.classification.form import Form
from mottle.classification.options import ClassifyOptions, Layout
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers.labels import Labels, class_names, read_labels
from mottle.readers.matrices import LABEL_COLUMNS, Matrix, read_matrix


@dataclass(frozen=True)
class Samples:
    form: Form
    values: Array
    """(n, *form.shape)"""
    ids: list[str] | None
    truth: list[str]
    """Empty text where it is not known."""
    notices: list[str] = field(default_factory=list)


def training_samples(
    file: File, labels_file: File | None, options: ClassifyOptions, sides: tuple[int, ...]
) -> Samples:
    """Samples lie along the first or the last axis, whichever is as long as the labels."""
    matrix, labels = _read(file, labels_file, options.label_column)
    if labels is None:
        raise InputError(f"{file.name} needs labels: a file of them, or a column called label")
    values = matrix.values if matrix.values.ndim > 1 else matrix.values[:, None]
    lengths: dict[Layout, int] = {"rows": len(values), "columns": values.shape[-1]}
    wanted = "rows" if matrix.labels else options.layout
    fitting = [k for k, n in lengths.items() if n == len(labels.values) and wanted in {k, None}]
    if not fitting:
        found = " and ".join(f"{n:,} {k}" for k, n in lengths.items() if wanted in {k, None})
        raise InputError(f"there are {len(labels.values):,} labels, but {file.name} has {found}")
    if len(fitting) > 1:
        raise InputError(
            f"{file.name} has as many rows as columns; say where its samples are with "
            "--layout rows or --layout columns"
        )
    layout = fitting[0]
    values, ids = _arranged(matrix, values, layout)
    shape, notices = _sample_shape(values, sides, file.name)
    columns = matrix.columns if layout == "rows" else None
    form = Form.parse(
        {
            "shape": shape,
            "black": float(values.min()),
            "white": float(values.max()),
            "layout": layout,
            "columns": columns if columns and len(set(columns)) == len(columns) else None,
            "label_column": matrix.label_column,
        }
    )
    truth = _paired(labels, ids, file.name)
    if "" in truth:
        raise InputError(f"sample {truth.index('') + 1:,} of {file.name} has no label")
    return Samples(form, values.reshape(-1, *shape), ids, truth, notices)


def new_samples(
    file: File, labels_file: File | None, options: ClassifyOptions, form: Form
) -> Samples:
    """Samples lie along the axis that leaves the model's shape."""
    matrix, labels = _read(file, labels_file, options.label_column, form.label_column)
    values = _named_columns(matrix, form, file.name)
    if _fits(values.shape, form) or values.shape in {(1, form.size), (form.size, 1)}:
        values = values.reshape(1, -1)
    elif values.ndim == 1:
        values = values[:, None]
    rest: dict[Layout, tuple[int, ...]] = {"rows": values.shape[1:], "columns": values.shape[:-1]}
    wanted = "rows" if matrix.labels or len(values) == 1 else options.layout
    fitting = [k for k, shape in rest.items() if _fits(shape, form) and wanted in {k, None}]
    if not fitting:
        raise InputError(
            f"the model takes samples of {_spelled(form.shape)} values, and {file.name} is "
            f"{_spelled(matrix.values.shape)}"
        )
    notices = []
    if len(fitting) > 1:
        fitting = [form.layout]
        notices = [f"{file.name} is square; as in training, its {form.layout} are the samples"]
    values, ids = _arranged(matrix, values, fitting[0])
    if labels and len(labels.values) != len(values):
        found = f"{file.name} has {len(values):,} samples"
        raise InputError(f"there are {len(labels.values):,} labels, but {found}")
    truth = _paired(labels, ids, file.name) if labels else [""] * len(values)
    return Samples(form, values.reshape(-1, *form.shape), ids, truth, notices)


def _read(
    file: File, labels_file: File | None, column: str | None, usual: str | None = None
) -> tuple[Matrix, Labels | None]:
    matrix = read_matrix(file, [column] if column else [*filter(None, [usual]), *LABEL_COLUMNS])
    if labels_file:
        shape = matrix.values.shape or (1,)
        return matrix, read_labels(labels_file, {shape[0], shape[-1]}, column)
    if column and matrix.labels is None:
        raise InputError(f"{file.name} has no column {column!r}")
    return matrix, Labels(class_names(matrix.labels)) if matrix.labels else None


def _arranged(matrix: Matrix, values: Array, layout: Layout) -> tuple[Array, list[str] | None]:
    """The samples along the first axis, and their ids."""
    if layout == "rows":
        return values, matrix.ids
    return np.moveaxis(values, -1, 0), matrix.columns


def _sample_shape(
    values: Array, sides: tuple[int, ...], name: str
) -> tuple[tuple[int, ...], list[str]]:
    own = values.shape[1:]
    if sides and (math.prod(sides) != math.prod(own) or (len(own) > 1 and own[:2] != sides[:2])):
        raise InputError(
            f"option shape: {name} has samples of {_spelled(own)} values, got {_spelled(sides)}"
        )
    if len(own) > 1 or not sides:
        return (*own, 1) if len(own) == 2 else own, []
    height, width, channels = (*sides, 1)[:3]

    def roughness(line: int) -> float:
        some = values[:: len(values) // 100 + 1].astype(float)
        return float(np.abs(np.diff(some.reshape(len(some), -1, line * channels), axis=1)).mean())

    # MATLAB and R store an image column by column, and people also write WIDTHxHEIGHT.
    if min(height, width) > 1 and roughness(height) < 0.9 * roughness(width):
        return (width, height, channels), [
            f"{name} holds lines of {height} pixels, not {width}; it was read as {width}x{height}"
        ]
    return (height, width, channels), []


def _fits(shape: tuple[int, ...], form: Form) -> bool:
    return shape in {(form.size,), form.shape} or (*shape, 1) == form.shape


def _spelled(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape[:2] if shape[2:] == (1,) else shape))


def _named_columns(matrix: Matrix, form: Form, name: str) -> Array:
    """Where both tables have a header, the model's columns in the model's order."""
    if not (form.columns and matrix.columns):
        return matrix.values
    from mottle.readers.tables import plain_name

    places = {plain_name(title): index for index, title in enumerate(matrix.columns)}
    places |= {title: index for index, title in enumerate(matrix.columns)}
    found = {title: places.get(title, places.get(plain_name(title))) for title in form.columns}
    if missing := [title for title, place in found.items() if place is None]:
        raise InputError(f"{name} lacks the column {missing[0]!r}, which the model was trained on")
    return matrix.values[:, np.array(list(found.values()))]


def _paired(labels: Labels, ids: list[str] | None, name: str) -> list[str]:
    """Labels go by id where both files have ids, and otherwise by order."""
    if not (ids and labels.keys) or ids == labels.keys:
        return labels.values
    by_id = dict(zip(labels.keys, labels.values, strict=True))
    if len(by_id) < len(labels.keys):
        raise InputError(f"the labels repeat an id, and are not in the order of {name}")
    if unknown := [each for each in ids if each not in by_id]:
        if labels.keys == [str(row) for row in range(len(ids))]:  # only pandas' row numbers
            return labels.values
        raise InputError(f"the labels lack the id {unknown[0]!r} of {name}")
    return [by_id[each] for each in ids]
