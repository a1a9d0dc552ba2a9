"""Take image files as samples, with their classes from their folders or from a list."""

import posixpath
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mottle.arrays import Array
from mottle.classification.fitting import check_classes
from mottle.classification.form import Form
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers import npy
from mottle.readers.images import count_pages, image_format, is_image, read_image
from mottle.readers.labels import read_labels

LONGEST_SIDE = 128
"""Larger images are shrunk to this unless a shape is given."""
_SURVEYED = 24
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


class Picture(NamedTuple):
    name: str
    values: Array
    """(height, width, 1 or 3)"""
    raw: bool
    """It is a NumPy array in its own units, and not a picture from 0 to 255."""

    def sample(self, form: Form) -> Array:
        values = form.conform(self.values)
        return values if self.raw else form.black + values * ((form.white - form.black) / 255)


def pictures(file: File, skipped: list[dict[str, str]]) -> Iterator[Picture]:
    """Each page of a file. What cannot be read goes to `skipped`."""
    pages, raw = count_pages(file), image_format(file) == "NPY"
    for page in range(pages):
        name = f"{file.name}#{page + 1}" if pages > 1 else file.name
        try:
            values = _read_raw(file) if raw else read_image(file, page)
        except ValueError as error:
            skipped.append({"name": name, "reason": str(error)})
        else:
            yield Picture(name, values, raw)


def _read_raw(file: File) -> Array:
    with file.open() as stream:
        values = npy.read_array(stream, file.size)
    shaped = values.ndim == 2 or values.shape[2:] in {(1,), (3,)}
    if not shaped or not values.size or values.dtype.kind not in "biuf":
        raise InputError(f"an array of shape {values.shape} and type {values.dtype} is no image")
    if not np.isfinite(values).all():
        raise InputError("the array has a NaN or infinite value")
    return np.atleast_3d(values.astype(np.float32))


def survey(files: Sequence[File], sides: tuple[int, ...]) -> Form:
    """The commonest size, the channels and the range of values of a few of the files."""
    sizes: Counter[tuple[int, ...]] = Counter()
    skipped: list[dict[str, str]] = []
    extremes: list[float] = []
    colour = False
    for index in np.random.default_rng(0).permutation(len(files)):
        if picture := next(pictures(files[index], skipped), None):
            values = picture.values
            sizes[values.shape[:2]] += 1
            colour = colour or bool((values[::2, ::2, 1:] != values[::2, ::2, :1]).any())
            extremes += [float(values.min()), float(values.max())] if picture.raw else [0, 255]
        if sizes.total() == _SURVEYED:
            break
    if not sizes:
        raise nothing_readable(skipped)
    usual = sizes.most_common(1)[0][0]
    shrink = min(1, LONGEST_SIDE / max(usual))
    size = sides[:2] or [max(1, round(side * shrink)) for side in usual]
    shape = (*size, *(sides[2:] or [3 if colour else 1]))
    return Form.parse({"shape": shape, "black": min(extremes), "white": max(extremes)})


def nothing_readable(skipped: Sequence[dict[str, str]]) -> InputError:
    return InputError(f"no input is a readable image; {skipped[0]['name']}: {skipped[0]['reason']}")


def image_form(form: Form) -> Form:
    if not form.is_image:
        raise InputError("the model was trained on vectors, so it needs one matrix as its input")
    return form


def training_classes(files: Sequence[File], labels: File | None, column: str | None) -> list[str]:
    """Each file's class, or empty text for a file that has none."""
    classes = _listed_classes(files, labels, column) if labels else _folder_classes(files)
    if not any(classes):
        raise InputError(
            "training needs a folder of images for each of two or more classes, or a file of labels"
        )
    check_classes(sorted(set(classes) - {""}))
    return classes


def true_classes(
    files: Sequence[File], labels: File | None, column: str | None, known: Collection[str]
) -> list[str]:
    """The same for new files. Without `labels`, it is the outermost folder of a `known` name."""
    if labels:
        return _listed_classes(files, labels, column)
    known = set(known)
    return [next((name for name in _folders(file) if name in known), "") for file in files]


def _folders(file: File) -> list[str]:
    return _plain_path(file.name).split("/")[:-1]


def _folder_classes(files: Sequence[File]) -> list[str]:
    """Each file's top folder, below any that they all share; empty for a file in none."""
    paths = list(map(_folders, files))
    depth = 0
    while len({path[depth] for path in paths if len(path) > depth}) == 1:
        if not any(len(path) > depth + 1 for path in paths):
            break
        depth += 1
    classes = [path[depth] if len(path) > depth else "" for path in paths]
    nested = {path[depth] for path in paths if len(path) > depth + 1}
    if len(splits := sorted(name for name in nested if name.casefold() in _SPLITS)) > 1:
        raise InputError(f"the input holds the folders {' and '.join(splits)}; name just one")
    return classes


def _listed_classes(files: Sequence[File], labels_file: File, column: str | None) -> list[str]:
    """Each file's class in a table of names and labels, or in a bare list in the files' order."""
    names = [file.name for file in files if is_image(file)]
    labels = read_labels(labels_file, {len(names)}, column)
    keys = labels.keys
    if keys is None:
        if len(labels.values) != len(names):
            raise InputError(f"there are {len(labels.values):,} labels for {len(names):,} images")
        if names != sorted(names):
            raise InputError(
                f"the files can be sorted in more than one way, so {labels_file.name} needs a "
                "column of file names before its labels"
            )
        keys = names
    listed: dict[str, str] = {}
    for key, label in zip(map(_plain_path, keys), labels.values, strict=True):
        if listed.setdefault(key, label) != label:
            raise InputError(f"{labels_file.name} gives {key!r} two labels")
    spellings = [_spellings(file.name) for file in files]
    uses = Counter(key for each in spellings for key in set(each) if key in listed)
    classes = [next((listed[k] for k in each if uses[k] == 1), "") for each in spellings]
    if not any(classes):
        raise InputError(f"{labels_file.name} names none of the files, such as {files[0].name!r}")
    return classes


def _plain_path(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _spellings(name: str) -> list[str]:
    """How a list may refer to a file: with or without its folders and its extension."""
    whole = [path := _plain_path(name), posixpath.basename(path)]
    return whole + [posixpath.splitext(each)[0] for each in whole]
