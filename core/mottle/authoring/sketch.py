"""Draw what a prior does to one picture or one sample of points."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import cKDTree

from mottle.arrays import Bytes, Floats, Integers
from mottle.contracts.priors import Candidates, Prior, checked_candidates
from mottle.corpus import File
from mottle.discovery.pictures import views
from mottle.discovery.pictures.items import Item
from mottle.discovery.pictures.shards import Frame
from mottle.discovery.points.tissue import SCALES, arrange
from mottle.errors import InputError
from mottle.readers.images import is_image, read_image
from mottle.readers.points import find_points, read_point_table
from mottle.registry import Plugins, configure
from mottle.report.palette import PALETTE
from mottle.resampling import resample

_SIDE = 600
_CAPTION = 32


class Scene(NamedTuple):
    backdrop: Bytes
    """(height, width, 3)."""
    sites: Integers
    """(height, width): the site that each pixel shows, or -1."""
    candidates: Candidates


def scene_of(file: File, name: str, prior: Prior) -> Scene:
    """The documents of an image, or of a table's first sample at a middling scale."""
    try:
        if is_image(file):
            return _picture(read_image(file), name, prior)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    return _points(file, name, prior)


def draw(scene: Scene) -> Image.Image:
    """Two panels: which document claims each site, and how far a few documents reach."""
    documents, weights = scene.candidates
    likeliest = documents[np.arange(len(documents)), weights.argmax(axis=1)]
    colours = PALETTE[likeliest % len(PALETTE)]
    claims = _tinted(scene, colours, np.full(len(documents), 0.6))

    shares = np.stack([(weights * (documents == j)).sum(axis=1) for j in _spread(scene, likeliest)])
    shares /= shares.max(axis=1, keepdims=True)
    reaches = _tinted(scene, PALETTE[shares.argmax(axis=0)], 0.9 * shares.max(axis=0))

    height, width = scene.sites.shape
    column = max(width, _SIDE // 2) + 12
    sheet = Image.new("RGB", (2 * column - 12, height + _CAPTION), "white")
    panels = {"Each site's likeliest document": claims, "The weights of a few documents": reaches}
    for index, (caption, pixels) in enumerate(panels.items()):
        sheet.paste(Image.fromarray(pixels), (index * column, _CAPTION))
        ImageDraw.Draw(sheet).text((index * column + 4, 6), caption, "black", font_size=17)
    return sheet


def _picture(pixels: Bytes, name: str, prior: Prior) -> Scene:
    extractor = configure("features", "texture", {})
    plugins = Plugins(
        {"features": "texture", "prior": name}, {"features": extractor, "prior": prior}
    )
    view, features = views.look(Frame("", pixels), plugins)
    rows, columns = features.shape[:2]
    item = Item([view], [features], plugins)
    height, width = (max(1, side * _SIDE // max(view.shape)) for side in view.shape)
    y, x = np.indices((height, width))
    grey = resample(pixels, height, width).mean(axis=2, keepdims=True).repeat(3, axis=2)
    sites = y * rows // height * columns + x * columns // width
    return Scene(grey.astype(np.uint8), sites, item.candidates)


def _points(file: File, name: str, prior: Prior) -> Scene:
    """Seen from above: where points overlap, as in 3-D or over time, a pixel shows the nearest."""
    points = find_points(read_point_table(file), file.name, {}, {})
    samples = arrange(points.positions, points.times, points.categories.codes, points.samples.codes)
    if (first := next(samples, None)) is None:
        raise InputError(f"{file.name} has no row with coordinates")
    sites = first[1].sites(SCALES[len(SCALES) // 2])
    plugins = Plugins({"prior": name}, {"prior": prior})
    with plugins.use("prior", Prior):
        candidates = checked_candidates(prior.assign(sites), len(sites), plugins.label("prior"))
    places = sites.positions[:, :2] - sites.positions[:, :2].min(axis=0)
    zoom = (_SIDE - 10) / (places.max() or 1)
    width, height = (places.max(axis=0) * zoom + 10).astype(int)
    pixels = np.indices((width, height)).T
    radius = np.clip(0.5 * sites.pitch * zoom, 1, 5)
    gaps, nearest = cKDTree(places * zoom + 5).query(pixels, distance_upper_bound=radius)
    shown = np.isfinite(gaps)
    backdrop = np.where(shown, 220, 255).astype(np.uint8)[..., None].repeat(3, axis=2)
    return Scene(backdrop, np.where(shown, nearest, -1), candidates)


def _spread(scene: Scene, likeliest: Integers) -> Integers:
    """The documents that claim the pixels nearest to the five on a die."""
    shown = np.argwhere(scene.sites >= 0)
    spots = np.array([(2, 2), (1, 1), (1, 3), (3, 1), (3, 3)]) / 4 * scene.sites.shape
    nearest = [shown[np.abs(shown - spot).sum(axis=1).argmin()] for spot in spots]
    return np.unique([likeliest[scene.sites[y, x]] for y, x in nearest])


def _tinted(scene: Scene, colours: Bytes, opacities: Floats) -> Bytes:
    opacity = np.where(scene.sites >= 0, opacities[scene.sites], 0)[..., None]
    return np.asarray(opacity * colours[scene.sites] + (1 - opacity) * scene.backdrop, np.uint8)
