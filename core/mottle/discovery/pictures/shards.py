"""Cut a corpus into shards, the units of work, and read their frames."""

import math
import posixpath
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from mottle.arrays import Array
from mottle.bundle import Bundle
from mottle.corpus import Corpus, File, output_stems
from mottle.errors import InputError
from mottle.readers import npy, video
from mottle.readers.images import count_pages, read_image
from mottle.steps import Context, Notes, Step, key_of

_PHOTOS_A_SHARD = 16
_FRAMES_A_SHARD = 32
_FOLDER_FRAME_RATE = 25

Skipped = list[dict[str, str]]


class Frame(NamedTuple):
    name: str
    """The path of its outputs, without an extension."""
    pixels: Array
    seconds: float = 0.0


@dataclass(frozen=True)
class Shard(ABC):
    film: str | None
    """The path of the overlay video that these frames belong to. None for separate photos."""

    @abstractmethod
    def __len__(self) -> int:
        """About how many frames there are."""

    @abstractmethod
    def identity(self) -> object:
        """JSON that is equal only for shards with equal frames and names."""

    @abstractmethod
    def frames(self, skipped: Skipped, *, raw: bool = False) -> Iterator[Frame]:
        """Read the frames in order, and add to `skipped` those that cannot be read."""


@dataclass(frozen=True)
class Images(Shard):
    files: Sequence[File]
    stems: Sequence[str]
    first: int = 0
    step: int = 1

    def __len__(self) -> int:
        return len(self.files)

    def identity(self) -> object:
        return [(file.name, file.sha256) for file in self.files], self.stems

    def frames(self, skipped: Skipped, *, raw: bool = False) -> Iterator[Frame]:
        for index, (file, stem) in enumerate(zip(self.files, self.stems, strict=True)):
            pages = 1 if raw else count_pages(file)
            for page in range(pages):
                try:
                    pixels = _read_grid(file) if raw else read_image(file, page)
                except InputError as error:
                    reason = str(error) if pages == 1 else f"page {page}: {error}"
                    skipped.append({"name": file.name, "reason": reason})
                    continue
                seconds = (self.first + index + page / pages) * self.step / _FOLDER_FRAME_RATE
                yield Frame(stem if pages == 1 else f"{file.name}/{page:05}", pixels, seconds)


@dataclass(frozen=True)
class Clip(Shard):
    file: File
    prefix: str
    numbers: range
    first_stamp: int | None
    seconds: Sequence[float]

    def __len__(self) -> int:
        return len(self.numbers)

    def identity(self) -> object:
        return self.file.sha256, self.prefix, list(self.numbers)

    def frames(self, skipped: Skipped, *, raw: bool = False) -> Iterator[Frame]:
        pictures = video.read_frames(self.file, self.numbers, self.first_stamp)
        for number, seconds, pixels in zip(self.numbers, self.seconds, pictures, strict=True):
            yield Frame(f"{self.prefix}{number:05}", pixels, seconds)


def cut(
    corpus: Corpus, step: int, notes: Notes, *, folders_are_films: bool
) -> Generator[Sequence[Step], None, tuple[list[Shard], Skipped]]:
    """The part of a plan that surveys the videos; returns the shards and the unreadable videos."""
    stems = output_stems(corpus.files)
    videos = [file for file in corpus if video.is_video(file)]
    images = [file for file in corpus if not video.is_video(file)]
    surveys = [
        Step("survey", key_of("survey", file.name, file.sha256), partial(_survey, file), cache=True)
        for file in videos
    ]
    if surveys:
        yield surveys
    shards: list[Shard] = []
    for file, survey in zip(videos, surveys, strict=True):
        stamps, seconds = notes(survey)["stamps"], notes(survey)["times"]
        alone = len(corpus) == 1
        prefix = "" if alone else f"{file.name}/"
        film = "overlay.mp4" if alone else f"overlays/{stems[file.name]}.mp4"
        numbers = range(0, len(stamps), step)
        for part in _runs(len(numbers)):
            some = numbers[part]
            shards.append(
                Clip(film, file, prefix, some, stamps[some[0]], [seconds[n] for n in some])
            )
    if folders_are_films and not videos:
        shards += _films(images, stems, step)
    else:
        # Dealt like cards, so that any few shards are a fair sample of a sorted folder.
        count = math.ceil(len(images) / _PHOTOS_A_SHARD)
        hands = (images[start::count] for start in range(count))
        shards += (Images(None, hand, [stems[file.name] for file in hand]) for hand in hands)
    return shards, [each for survey in surveys for each in notes(survey).get("skipped", [])]


def _films(images: Sequence[File], stems: dict[str, str], step: int) -> Iterator[Shard]:
    folders = defaultdict(list)
    for file in images:
        folders[posixpath.dirname(file.name)].append(file)
    for folder, files in folders.items():
        film, files = f"overlays/{folder}.mp4" if folder else "overlay.mp4", files[::step]
        for part in _runs(len(files)):
            yield Images(film, files[part], [stems[f.name] for f in files[part]], part.start, step)


def _runs(frames: int) -> Iterator[slice]:
    """Consecutive runs of even length."""
    count = math.ceil(frames / _FRAMES_A_SHARD)
    return (slice(frames * n // count, frames * (n + 1) // count) for n in range(count))


def _survey(file: File, context: Context) -> Bundle:
    try:
        stamps, seconds, damage = video.survey(file, context.advance)
    except InputError as error:
        skipped = [{"name": file.name, "reason": str(error)}]
        return Bundle({"stamps": [], "times": [], "skipped": skipped})
    notices = [f"{file.name} breaks off after {len(stamps):,} frames: {damage}"] if damage else []
    return Bundle({"stamps": stamps, "times": seconds, "notices": notices})


def _read_grid(file: File) -> Array:
    try:
        with file.open() as stream:
            grid = npy.read_array(stream, file.size).astype(np.float32)
    except (ValueError, TypeError) as error:
        raise InputError(f"not a NumPy array of numbers: {error}") from error
    if grid.ndim != 3 or not grid.size or not np.isfinite(grid).all():
        raise InputError(f"not a finite (rows, columns, features) array; its shape is {grid.shape}")
    return grid
