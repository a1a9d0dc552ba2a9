"""Blurred maps of edge directions, which a small shift or a thicker stroke hardly changes."""

import numpy as np

from mottle.plugin_api import Field, Floats, InputError, SampleExtractor

_POINTS_PER_CELL = 3.5
_COLOUR_CELLS = 3
_POWER = 0.4
"""Below 1, so that faint edges count beside strong ones."""
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_OPPONENTS = np.array([[1, -1, 0], [-1, 1, 0], [0.5, 0.5, -1], [-0.5, -0.5, 1]], np.float32)
"""Red, green, yellow and blue."""


class Gradients(SampleExtractor):
    """For classifiers: the strength of edges in each direction, and colour, on a coarse grid."""

    cells: int = Field(7, ge=1, le=32)
    """Cells along each side of the grid."""

    directions: int = Field(12, ge=2, le=36)
    """Directions around the circle."""

    colour: float = Field(1.0, ge=0, le=100)
    """Weight of colour beside edges."""

    align: bool = True
    """Centre the grid on the edges and scale it to their spread. Turn this off if classes differ
    in where a thing lies, or in its size."""

    def extract(self, samples: Floats) -> Floats:
        if samples.ndim != 4:
            raise InputError("features gradients needs images: give their shape, as in 16x16")
        images = samples.astype(np.float32)
        if images.shape[3] == 1:
            return self._edges(images[..., 0])
        return np.hstack([self._edges(images @ _LUMA), self.colour * _colours(images)])

    def _edges(self, grey: Floats) -> Floats:
        """Rows of length 1, whatever the brightness and contrast; zeros for a flat image."""
        points = round(_POINTS_PER_CELL * self.cells)
        down, across = (_blur(side, points) for side in grey.shape[1:])
        grey = grey - grey.min(axis=(1, 2), keepdims=True)
        dx = down @ grey @ np.gradient(across, axis=0).T
        dy = np.gradient(down, axis=0) @ grey @ across.T
        strength = np.sqrt(dx * dx + dy * dy)[:, None]
        turn = np.arctan2(dy, dx)[:, None] * np.float32(self.directions / (2 * np.pi))

        # Each point shares its strength between the two nearest directions.
        below = np.floor(turn)
        share, first = (turn - below) * strength, below.astype(np.intp)
        maps = np.zeros((len(grey), self.directions, points, points), np.float32)
        np.put_along_axis(maps, first, strength - share, axis=1)
        np.put_along_axis(maps, (first + 1) % self.directions, share, axis=1)

        down, across = (self._grid(strength.sum(axis=axis)) for axis in (3, 2))
        rows = (down @ maps @ across.mT).reshape(len(grey), -1) ** _POWER
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30))

    def _grid(self, profiles: Floats) -> Floats:
        """(..., cells, points) weights along one axis, given the (..., points) strength on it."""
        points = profiles.shape[-1]
        if not self.align:
            return _blur(points, self.cells)
        places = np.arange(points) - (points - 1) / 2
        shares = profiles.astype(float) + 1e-30
        shares /= shares.sum(axis=-1, keepdims=True)
        middle = (shares * places).sum(axis=-1, keepdims=True)
        spread = (shares * (places - middle) ** 2).sum(axis=-1, keepdims=True)
        return _blur(points, self.cells, middle, np.sqrt(spread / places.var()))


def _colours(images: Floats) -> Floats:
    """How much of each opponent colour each cell holds, as a share of the brightest value."""
    down, across = (_blur(side, _COLOUR_CELLS) for side in images.shape[1:3])
    planes = np.maximum(images @ _OPPONENTS.T, 0).transpose(0, 3, 1, 2)
    amounts = (down @ planes @ across.T).reshape(len(images), -1)
    brightest = np.maximum(np.abs(images).max(axis=(1, 2, 3)), 1e-30)
    return np.asarray(np.sqrt(amounts / brightest[:, None]) / _COLOUR_CELLS)


def _blur(source: int, target: int, shift: Floats | float = 0, zoom: Floats | float = 1) -> Floats:
    """(..., target, source) Gaussian weights that resample a line, or the part of it that is
    `zoom` times as long and lies `shift` from its middle."""
    step = source / target
    centres = (np.arange(target) - (target - 1) / 2) * step * zoom + shift + (source - 1) / 2
    squares = ((np.arange(source) - centres[..., None]) / (0.5 * max(step, 1))) ** 2
    squares -= squares.min(axis=-1, keepdims=True)  # a cell beyond the end repeats the end
    weights = np.exp(-0.5 * squares) * (squares < 25)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True), np.float32)
