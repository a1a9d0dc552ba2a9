"""Score a labeling against the truth: index masks, colour masks or a column."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from mottle.arrays import Array, Floats, Integers
from mottle.corpus import Corpus, File, natural_order
from mottle.errors import InputError, NotFoundError
from mottle.readers.encodings import decode_text
from mottle.readers.images import image_format
from mottle.result import Result, StrPath

if TYPE_CHECKING:
    from pandas import DataFrame

_MAX_CLASSES = 4096
_MASK_SUFFIX = re.compile(r"[_.-](gt|masks?|labels?|truth|seg)$")
_TRUTH_COLUMNS = ("truth", "ground truth", "region", "domain", "layer", "label", "class", "group")

Tally = Counter[tuple[str, str]]
"""How many pixels or rows have each pair of topic and true class."""


@dataclass(frozen=True)
class ClassScores:
    topic: str | None
    """The topic that stands for the class, if one overlaps it."""
    iou: float
    detection: float
    """The share of the class that its topic covers."""
    false_alarm: float
    """The share of the topic that lies outside the class."""
    f1: float


@dataclass(frozen=True)
class Scores:
    miou: float
    accuracy: float
    purity: float
    ari: float
    nmi: float
    classes: dict[str, ClassScores]
    count: int
    """How many pixels or rows were scored."""
    notices: list[str] = field(default_factory=list)
    """What was left out."""


def evaluate(
    result: Result | StrPath,
    truth: StrPath | None = None,
    *,
    column: str | None = None,
    void: Collection[str] | None = None,
) -> Scores:
    """Score a result, given as an object, its folder, its `labels` folder or its labels.csv.

    `truth` is a mask, a folder of masks or a table; without it, `column` is read from labels.csv.
    `void` names the classes to leave out, in place of the usual ones.
    """
    labels = Path(result.folder if isinstance(result, Result) else result)
    for name in ("labels.csv", "labels"):
        if (labels / name).exists():
            labels /= name
            break
    if not labels.exists():
        raise NotFoundError(f"{labels}: no such file or folder")
    if truth is None and (labels.is_dir() or column is None):
        raise InputError("name the truth: masks for label images, a table or a column for rows")
    if labels.is_dir():
        assert truth is not None
        tally, usual, notices = _tally_masks(Corpus.from_path(labels), Path(truth))
        by_name = False
    else:
        tally, by_name = _tally_rows(labels, None if truth is None else Path(truth), column)
        usual, notices = {"void", ""}, []
    left_out = {str(name).casefold() for name in (usual if void is None else void)}
    if ignored := sorted({name for _, name in tally if name.casefold() in left_out}):
        count = sum(count for (_, name), count in tally.items() if name in ignored)
        names = ", ".join(name or "empty cells" for name in ignored)
        notices.append(f"{count:,} of {tally.total():,} left out as void: {names}")
    kept = Counter({pair: count for pair, count in tally.items() if pair[1] not in ignored})
    return replace(score(kept, by_name=by_name), notices=notices)


def score(tally: Tally, *, by_name: bool = False) -> Scores:
    """Match topics to classes one to one, for the greatest summed IoU or else `by_name`.

    Whatever lies in an unmatched topic, or has the topic "", counts as an error.
    """
    if not tally:
        raise InputError("the truth labels nothing")
    topics = sorted({topic for topic, _ in tally}, key=natural_order)
    classes = list(dict.fromkeys(name for _, name in tally))
    if len(classes) > _MAX_CLASSES:
        raise InputError(f"the truth has {len(classes):,} classes; the limit is {_MAX_CLASSES:,}")
    rows, columns = ({name: i for i, name in enumerate(names)} for names in (topics, classes))
    counts = np.zeros((len(topics), len(classes)))
    for (topic, name), count in tally.items():
        counts[rows[topic], columns[name]] = count
    per_topic, per_class = counts.sum(axis=1), counts.sum(axis=0)
    iou = counts / (per_topic[:, None] + per_class - counts)
    worth = iou * (
        np.equal.outer(topics, classes) if by_name else np.not_equal(topics, "")[:, None]
    )
    matched = {name: ClassScores(None, 0.0, 0.0, 1.0, 0.0) for name in classes}
    right = 0.0
    for t, c in zip(*linear_sum_assignment(-worth), strict=True):
        if worth[t, c]:
            right += (hits := counts[t, c])
            rates = hits / per_class[c], 1 - hits / per_topic[t]
            f1 = 2 * hits / (per_class[c] + per_topic[t])
            matched[classes[c]] = ClassScores(topics[t], *map(float, (iou[t, c], *rates, f1)))
    return Scores(
        miou=float(np.mean([each.iou for each in matched.values()])),
        accuracy=float(right / counts.sum()),
        purity=float(counts.max(axis=1).sum() / counts.sum()),
        ari=_adjusted_rand_index(counts),
        nmi=_normalised_mutual_information(counts),
        classes=matched,
        count=int(counts.sum()),
    )


def _adjusted_rand_index(counts: Floats) -> float:
    """Hubert and Arabie (1985)."""
    margins = counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    both, topics, classes, every = (float(np.sum(n * (n - 1) / 2)) for n in margins)
    if both == topics == classes:
        return 1.0
    chance = topics * classes / every
    return (both - chance) / ((topics + classes) / 2 - chance)


def _normalised_mutual_information(counts: Floats) -> float:
    if counts.size == 1:
        return 1.0
    joint = counts / counts.sum()
    apart = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return max(float(2 * (apart - entr(joint).sum()) / apart), 0.0)


def _tally_rows(labels: Path, truth: Path | None, column: str | None) -> tuple[Tally, bool]:
    """The tally, and whether the labels are a classifier's and so bear the classes' names."""
    from mottle.readers.tables import find_column, is_table, read_table

    found = read_table(File.from_path(labels))
    answer = find_column(found, ("topic", "label"), labels.name)
    if answer is None:
        raise InputError(f"{labels.name} has no column `topic` or `label`")
    if truth and truth.is_dir():
        raise InputError(f"{truth} is a folder; the truth for rows is a table")
    expected, name = found, labels.name
    if truth:
        file, name = File.from_path(truth), truth.name
        listed = answer == "label" and not column and not is_table(file)
        expected = _listed(file, len(found)) if listed else read_table(file)
    only = list(expected.columns) if len(expected.columns) == 1 else []
    known = find_column(expected, [column] if column else [*only, *_TRUTH_COLUMNS], name)
    if known is None:
        names = ", ".join(map(repr, expected.columns))
        raise InputError(f"{name}: name the column of true classes with `column`; it has {names}")
    topics, classes = _cells(found, answer), _cells(expected, known)
    key = str(found.columns[0])
    ids = _cells(found, key) if list(found.columns).count(key) == 1 else []
    shared = find_column(expected, [key], name) if truth and ids else None
    if shared not in {None, known} and len(set(ids)) == len(ids):
        by_id = dict(zip(_cells(expected, str(shared)), classes, strict=True))
        if len(by_id) < len(classes) or by_id.keys().isdisjoint(ids):
            raise InputError(f"{name}: column {shared!r} does not identify the rows of the labels")
        classes = [by_id.get(each, "") for each in ids]
    if len(topics) != len(classes):
        raise InputError(f"{name} has {len(classes):,} rows, but there are {len(topics):,} labels")
    tally = Counter(zip(topics, classes, strict=True))
    order = sorted(tally, key=lambda pair: natural_order(pair[1]))
    return Counter({pair: tally[pair] for pair in order}), answer == "label"


def _listed(file: File, count: int) -> "DataFrame":
    """A classifier's truth, in any form that it could be trained on."""
    import pandas as pd

    from mottle.readers.labels import read_labels

    return pd.DataFrame({"truth": read_labels(file, [count]).values})


def _cells(table: "DataFrame", column: str) -> list[str]:
    from mottle.readers.tables import as_text, unguarded

    cells: list[str] = unguarded(as_text(table[column])).to_pylist()
    return cells


class _Value(NamedTuple):
    """What a mask holds at a pixel. Only a whole set of masks shows which of the two counts."""

    number: int | None
    colour: str


def _tally_masks(labels: Corpus, truth: Path) -> tuple[Tally, set[str], list[str]]:
    """The tally, the classes that are void by custom, and notices."""
    files = Corpus.from_path(truth).files
    pairs = list(_paired(labels.files, [file for file in files if image_format(file)]))
    if not pairs:
        raise InputError(f"{truth} holds no mask with the name of a label image")
    counts: Counter[tuple[int, _Value]] = Counter()
    for label, mask in pairs:
        counts.update(_overlaps(label, mask))
    values = {value for _, value in counts}
    numbers = {value.number for value in values}
    if None in numbers or len(numbers) < len(values):
        names, void = {value: value.colour for value in sorted(values, key=str)}, "#000000"
        binary = len(set(names.values())) == 2
    else:
        listed = _class_names(files)
        names = {value: listed.get(value.number, str(value.number)) for value in sorted(values)}
        void, binary = "255", numbers == {0, 255} and not listed
    tally: Tally = Counter()
    order = {value: place for place, value in enumerate(names)}
    for topic, value in sorted(counts, key=lambda pair: order[pair[1]]):
        tally[str(topic), names[value]] += counts[topic, value]
    missing = len(labels) - len(pairs)
    notices = [f"{missing:,} of {len(labels):,} label images have no mask"] if missing else []
    return tally, {"void"} if binary else {"void", void}, notices


def _paired(labels: Sequence[File], masks: Sequence[File]) -> Iterator[tuple[File, File]]:
    """`a.png` goes with `a_GT.bmp` or the like, or else with `a` of any extension."""
    if len(labels) == len(masks) == 1:
        yield labels[0], masks[0]
        return
    marked: dict[str, list[File]] = {}
    plain: dict[str, list[File]] = {}
    for mask in masks:
        plain.setdefault(_stem(mask), []).append(mask)
        if _MASK_SUFFIX.search(_stem(mask)):
            marked.setdefault(_MASK_SUFFIX.sub("", _stem(mask)), []).append(mask)
    for label in labels:
        found = marked.get(_stem(label)) or plain.get(_stem(label), [])
        if len(found) > 1:
            found = [mask for mask in found if image_format(mask) != "JPEG"] or found
        if len(found) > 1:
            raise InputError(f"both {found[0].name} and {found[1].name} may be a label's mask")
        yield from ((label, mask) for mask in found)


def _stem(file: File) -> str:
    return posixpath.splitext(file.name)[0].casefold()


def _class_names(files: Sequence[File]) -> dict[int | None, str]:
    for file in files:
        if file.name.casefold() == "classes.txt":
            lines = decode_text(file.read(), file.name).strip().splitlines()
            return dict(enumerate(line.strip() for line in lines if line.strip()))
    return {}


def _overlaps(label: File, mask: File) -> dict[tuple[int, _Value], int]:
    (topics, _), (pixels, palette) = _read_mask(label), _read_mask(mask)
    if topics.ndim != 2 or topics.dtype != np.uint8:
        raise InputError(f"{label.name} is not a label image")
    if topics.shape != pixels.shape[:2]:
        sizes = ["×".join(map(str, each.shape[1::-1])) for each in (pixels, topics)]
        raise InputError(f"the mask {mask.name} has {sizes[0]} pixels, but its labels {sizes[1]}")
    codes: Integers = pixels @ [2**16, 2**8, 1] if pixels.ndim == 3 else pixels.astype(np.int64)
    pairs, counts = np.unique(codes << 8 | topics, return_counts=True)
    if len(np.unique(pairs >> 8)) > _MAX_CLASSES:
        raise InputError(f"{mask.name} has too many colours for a mask; is it a photo?")

    def value(code: int) -> _Value:
        if pixels.ndim == 2:
            rgb = bytes(palette[3 * code : 3 * code + 3] or [code % 256] * 3)
            return _Value(code, f"#{rgb.hex()}")
        return _Value(None if code % 0x010101 else code % 256, f"#{code:06x}")

    found = zip(pairs.tolist(), counts.tolist(), strict=True)
    return {(pair & 255, value(pair >> 8)): count for pair, count in found}


def _read_mask(file: File) -> tuple[Array, list[int]]:
    """The stored numbers or RGB values, unscaled, and the palette if there is one."""
    kind = image_format(file)
    if kind in {None, "JPEG", "NPY"}:
        raise InputError(f"{file.name} is no mask: save it in a lossless format such as PNG")
    try:
        with file.open() as stream:
            image: Any = ImageOps.exif_transpose(Image.open(stream, formats=[str(kind)]))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{file.name} cannot be read: {error}") from error
    if not image.mode.startswith(("P", "I", "F")) or image.mode == "PA":
        image = image.convert("L" if image.mode in {"1", "L", "LA"} else "RGB")
    return np.asarray(image), image.getpalette() or []
