"""A spatial prior for Mottle whose documents do not cross barriers."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from mottle.plugin_api import Candidates, Field, Floats, Integers, Prior, Sites, strongest

_LINKS = 12
"""The most neighbours that a site is linked to."""
_FEWEST_LINKS = 4
"""So many are linked at any distance, so that sparse tissue does not fall apart."""
_PITCHES = 6
"""The spacing where Mottle suggests none."""
_NEGLIGIBLE = 1e-4


class Geodesic(Prior):
    """As `gaussian`, with distance measured along the tissue: around gaps, not across them."""

    api_version = 1

    spacing: float | None = Field(None, gt=0)
    """Distance between documents, and σ, in pixels or the table's unit. Default: from the data."""

    gap: float = Field(2.2, gt=0)
    """The narrowest gap that is a barrier, as a multiple of the usual distance between sites."""

    contrast: float = Field(1.0, gt=0)
    """In pictures, the change of appearance between neighbouring patches that is a barrier."""

    def assign(self, sites: Sites) -> Candidates:
        spacing = self.spacing or sites.spacing or _PITCHES * sites.pitch
        points = (sites.positions - sites.positions.min(axis=0)) / spacing
        graph = self._graph(points, sites.appearance, self.gap * sites.pitch / spacing)
        cells = points.astype(np.int64)
        pieces = _pieces(graph, cells)
        centres = _centres(points, pieces)

        # Colour the grid so that any block of 3 × 3 cells has each colour once. One search from
        # all the centres of a colour then finds every site's nearest, with no table of all pairs.
        colours = cells[centres] % 3 @ 3 ** np.arange(cells.shape[1])
        searches = [
            csgraph.dijkstra(graph, False, centres[colours == colour], True, min_only=True)
            for colour in np.unique(colours)
        ]
        distances, _, sources = (np.column_stack(each) for each in zip(*searches, strict=True))
        weights = np.exp(distances.min(axis=1, keepdims=True) ** 2 - distances**2)
        near = weights > _NEGLIGIBLE
        documents = np.where(near, pieces[sources.clip(0)], pieces[:, None])
        return strongest(Candidates(documents, weights * near), 9)

    def _graph(self, points: Floats, appearance: Floats | None, reach: float) -> sparse.coo_array:
        """Link each site to its nearest neighbours, unless a barrier lies between."""
        lengths, others = KDTree(points).query(points, _LINKS + 1)
        closest = np.arange(_LINKS + 1) <= _FEWEST_LINKS  # the first is the site itself
        linked = np.isfinite(lengths) & (closest | (lengths < reach))
        here, there, lengths = linked.nonzero()[0], others[linked], lengths[linked]
        if appearance is not None:
            alike = np.linalg.norm(appearance[here] - appearance[there], axis=1) < self.contrast
            here, there, lengths = here[alike], there[alike], lengths[alike]
        ends = here.astype(np.int32), there.astype(np.int32)
        return sparse.coo_array((lengths + 1e-9, ends), (len(points),) * 2)  # 0 means no link


def _pieces(graph: sparse.coo_array, cells: Integers) -> Integers:
    """Number the connected parts of each grid cell, cell by cell. Each part is a document."""
    _, cell = np.unique(cells, axis=0, return_inverse=True)
    inner = cell[graph.row] == cell[graph.col]
    links = sparse.coo_array((graph.data[inner], (graph.row[inner], graph.col[inner])), graph.shape)
    count, part = csgraph.connected_components(links, directed=False)
    return np.unique(cell * count + part, return_inverse=True)[1]


def _centres(points: Floats, pieces: Integers) -> Integers:
    """The site nearest to the middle of each piece."""
    sizes = np.bincount(pieces)
    middles = np.column_stack([np.bincount(pieces, axis) / sizes for axis in points.T])
    order = np.lexsort((np.linalg.norm(points - middles[pieces], axis=1), pieces))
    return order[np.cumsum(sizes) - sizes]
