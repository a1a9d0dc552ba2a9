"""What the model sees of each frame: a grid of features, and the look of each patch."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mottle.arrays import Array, Bytes, Floats
from mottle.bundle import Bundle
from mottle.contracts.features import PatchExtractor, checked_grid
from mottle.discovery.pictures.shards import Frame, Shard, Skipped
from mottle.readers.pixels import to_rgb
from mottle.registry import Plugins
from mottle.resampling import resample
from mottle.steps import Context

_PIXELS_A_PATCH = 6
# The differences in 8-bit L, a and b, and in log roughness, at which patches stop looking alike.
_NOTICEABLE = np.array([38, 6, 6, 0.4], np.float32)


class View(NamedTuple):
    name: str
    shape: tuple[int, int]
    """The frame's height and width."""
    appearance: Floats
    """(rows, columns, 4)."""

    @property
    def patches(self) -> int:
        return self.appearance[..., 0].size

    def positions(self) -> Floats:
        """(patches, 2): x and y of each patch's centre, in pixels."""
        grid = self.appearance.shape[:2]
        centres = (np.indices(grid).reshape(2, -1).T + 0.5) * np.divide(self.shape, grid)
        return np.asarray(centres[:, ::-1])


def look(frame: Frame, plugins: Plugins) -> tuple[View, Floats]:
    """A frame's view and its (rows, columns, F) features, at the precision that is stored."""
    with plugins.use("features", PatchExtractor) as extractor:
        features = checked_grid(extractor.extract(frame.pixels), plugins.label("features"))
    picture = shown(frame)
    appearance = _appearance(picture, *features.shape[:2])
    return View(frame.name, picture.shape[:2], appearance), features.astype(np.float16)


def shown(frame: Frame) -> Bytes:
    """The frame as RGB. A user's own feature grid is shown by its first three channels."""
    pixels = frame.pixels
    if pixels.dtype == np.uint8:
        return pixels
    channels = pixels.take([0, 1, 2], axis=2, mode="wrap")
    channels = channels - channels.min(axis=(0, 1))
    return to_rgb(channels / (channels.max() or 1))


def read(shard: Shard, plugins: Plugins, skipped: Skipped) -> Iterator[Frame]:
    with plugins.use("features", PatchExtractor) as extractor:
        return shard.frames(skipped, raw=extractor.raw)


def extract(shard: Shard, plugins: Plugins, context: Context) -> Bundle:
    """The step that stores a shard's views and features."""
    arrays: dict[str, Array] = {}
    listed: list[tuple[str, tuple[int, int]]] = []
    skipped: Skipped = []
    for index, frame in enumerate(read(shard, plugins, skipped)):
        view, arrays[f"features/{index}"] = look(frame, plugins)
        arrays[f"appearance/{index}"] = view.appearance
        listed.append((view.name, view.shape))
        context.advance(min(len(listed) / len(shard), 1))
    return Bundle({"views": listed, "unread": skipped}, arrays)


def stored(bundle: Bundle) -> Iterator[tuple[View, Floats]]:
    """What `extract` stored, one frame at a time."""
    for index, (name, (height, width)) in enumerate(bundle.note["views"]):
        view = View(name, (height, width), bundle.arrays[f"appearance/{index}"])
        yield view, bundle.arrays[f"features/{index}"]


def _appearance(picture: Bytes, rows: int, columns: int) -> Floats:
    scale = min(_PIXELS_A_PATCH, max(1, picture.shape[0] // rows))
    small = resample(picture, rows * scale, columns * scale)
    lab = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(np.float32)
    lightness = lab[..., 0] / 2.55
    roughness = np.abs(lightness - cv2.GaussianBlur(lightness, (7, 7), 1.5))
    colour, rough = (
        cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA)
        for plane in (lab, roughness)
    )
    return np.asarray(np.dstack([colour - np.float32(128), np.log1p(rough)]) / _NOTICEABLE)
