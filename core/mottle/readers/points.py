"""Find positions, categories and samples in a table, whatever its columns are called."""

import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mottle import limits
from mottle.arrays import Floats, Integers
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers.tables import as_numbers, as_text, find_column, plain_name, read_table

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_AXES = (
    *("{}", "centroid {} µm", "centroid {} um", "centroid {} px", "centroid {}", "{} centroid"),
    *("{} global px", "center {} global px", "global {}", "center {}", "{} location"),
    *("cell {} position", "{} position", "position {}", "pos {}", "{} pos", "location center {}"),
    *("{} coordinate", "{} coord", "coord {}", "spatial {}", "{} µm", "{} um", "{} px", "{}:{}"),
)
USUAL_NAMES = {
    **{axis: [pattern.replace("{}", axis) for pattern in _AXES] for axis in "xyz"},
    "time": ["time", "t", "frame", "time point"],
    "category": [
        *("cell type", "cell types", "phenotype", "classification", "cell class", "category"),
        *("class", "type", "cluster", "clusters", "cluster name", "leiden", "louvain"),
        *("seurat clusters", "annotation", "label", "feature name", "gene"),
    ],
}
_SAMPLES = [
    f"{name} {suffix}"
    for name in ("sample", "image", "slide", "section", "library")
    for suffix in ("", "id", "name", "number")
]
_FIELDS = [
    f"{name} {suffix}"
    for name in (
        *("fov", "roi", "core", "tma core", "slice", "bregma", "well", "file", "acquisition"),
        *("patient", "donor", "subject", "specimen", "case", "animal", "mouse", "replicate"),
        *("batch", "dataset", "orig.ident"),
    )
    for suffix in ("", "id", "name")
]
"""These tell samples apart only where they overlap: side by side, they are tiles of one."""
_PROBED_ROWS, _SHORTEST_RUN = 2000, 50

Columns = Mapping[str, str | None]
"""A column's name by role: `x`, `y`, `z`, `time`, `category` or `sample`. "" asks for none."""


class Coded(NamedTuple):
    """A column of text, as numbers."""

    codes: Integers
    names: list[str]
    """In sorted order, so that the codes do not depend on the order of the rows."""


class Points(NamedTuple):
    """The N rows of a table."""

    positions: Floats
    """(N, 2) or (N, 3); NaN where a coordinate is missing."""
    times: Floats | None
    categories: Coded
    samples: Coded
    columns: dict[str, str]
    """The columns that were used, by role."""


def read_point_table(file: File) -> "DataFrame":
    """Any table, or the cells of an AnnData file."""
    with file.open() as stream:
        if stream.read(4) != b"\x89HDF":
            return read_table(file)
    return _read_anndata(file)


def frame_of(annotated: Any) -> "DataFrame":
    """The cells of an AnnData object, with their ids and their coordinates."""
    return _with_coordinates(annotated.obs, annotated.obsm)


def find_points(table: "DataFrame", name: str, given: Columns, liked: Columns) -> Points:
    """Read the columns that are `given`, else those `liked` if present, else the usual ones."""
    found = {role: _column(table, name, role, given, liked) for role in USUAL_NAMES}
    for role in ("z", "time"):  # "T" and "Time" also head columns of text
        if found[role] and not given.get(role) and not _holds_numbers(table[found[role]]):
            found[role] = ""
    for role in ("x", "y"):
        if not found[role]:
            raise _missing(table, name, role)
    positions = np.column_stack([as_numbers(table[found[a]], name) for a in "xyz" if found[a]])
    samples = _sample_columns(table, name, given, liked, positions)
    if not found["category"]:
        rest = [each for each in table if each and each not in {*found.values(), *samples}]
        if len(rest) != 1:
            raise _missing(table, name, "category")
        found["category"] = str(rest[0])
    categories = _coded(table[found["category"]])
    if len(categories.names) > min(limits.MAX_CATEGORIES, max(len(table) // 2, 100)):
        raise InputError(
            f"{name}: column {found['category']!r} has {len(categories.names):,} different values "
            f"in {len(table):,} rows; name a column of at most {limits.MAX_CATEGORIES:,} "
            "recurring categories with `category`"
        )
    if not samples and given.get("sample") is None and liked.get("sample") != "":
        for other, column in table.items():
            if other not in found.values() and _overlays(column, positions, categories):
                raise InputError(
                    f"{name}: the groups of column {other!r} lie over each other, as samples do; "
                    'name it with `sample` to keep them apart, or set `sample` to ""'
                )
    times = _times(table[found["time"]], name) if found["time"] else None
    columns = {role: each for role, each in (found | {"sample": ",".join(samples)}).items() if each}
    return Points(positions, times, categories, _combined(table, samples), columns)


def _column(table: "DataFrame", name: str, role: str, given: Columns, liked: Columns) -> str:
    if wanted := given.get(role):
        return _named(table, name, wanted)
    if given.get(role) == "" or liked.get(role) == "":
        return ""
    return find_column(table, filter(None, [liked.get(role), *USUAL_NAMES[role]]), name) or ""


def _named(table: "DataFrame", name: str, wanted: str) -> str:
    if (found := find_column(table, [wanted], name)) is None:
        raise InputError(f"{name} has no column {wanted!r}; it has {_listing(table)}")
    return found


def _missing(table: "DataFrame", name: str, role: str) -> InputError:
    return InputError(f"{name}: name the column for {role} with `{role}`; it has {_listing(table)}")


def _listing(table: "DataFrame") -> str:
    names = [repr(str(each)[:40]) for each in table.columns[:20]]
    return ", ".join(names) + (" and more" if len(table.columns) > 20 else "")


def _holds_numbers(column: "Series[Any]") -> bool:
    """Whether most of a few rows do. One slip in a column of numbers is an error, not text."""

    def is_number(row: int) -> bool:
        try:
            return bool(np.isfinite(as_numbers(column.iloc[row : row + 1], "")).all())
        except InputError:
            return any(character.isdigit() for character in str(column.iloc[row])[:1])

    rows = range(0, len(column), 1 + len(column) // 15)
    return 2 * sum(map(is_number, rows)) > len(rows)


def _times(column: "Series[Any]", name: str) -> Floats:
    """Numbers, or dates and times in ISO form."""
    try:
        return as_numbers(column, name)
    except InputError as error:
        import pandas as pd

        try:
            dates = pd.to_datetime(as_text(column).to_pandas(), format="ISO8601", utc=True)
        except ValueError:
            raise InputError(f'{error}; to ignore the column, set `time` to ""') from None
        return np.asarray((dates - dates.min()).dt.total_seconds())


def _sample_columns(
    table: "DataFrame", name: str, given: Columns, liked: Columns, positions: Floats
) -> list[str]:
    def present(names: list[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (find_column(table, [n], name) for n in names))))

    if (wanted := given.get("sample")) is not None or liked.get("sample") == "":
        parts = [wanted] if wanted in table.columns else (wanted or "").split(",")
        return [_named(table, name, part) for part in parts if part]
    if (earlier := liked.get("sample")) and (same := present([earlier, *earlier.split(",")])):
        return same
    columns = present(_SAMPLES)
    for field in present(_FIELDS):
        if plain_name(field) == "roi" and "Image" in columns:
            continue  # QuPath's name for the shape of a cell's outline
        apart, together = (
            _area(positions, _combined(table, c)) for c in ([*columns, field], columns)
        )
        if apart > 1.5 * together:
            columns.append(field)
    return columns


def _overlays(column: "Series[Any]", positions: Floats, categories: Coded) -> bool:
    """Whether long runs of rows share the same space, and are not just groups of categories."""
    probe = as_text(column.iloc[:: 1 + len(column) // _PROBED_ROWS]).dictionary_encode().indices
    most = min(len(column) // _SHORTEST_RUN, len(probe) // 5)
    if not 0 < np.count_nonzero(np.diff(probe)) < most:
        return False
    from scipy.spatial import cKDTree

    placed = np.flatnonzero(np.isfinite(positions).all(axis=1))
    rows = placed[:: 1 + len(placed) // (20 * _PROBED_ROWS)]
    groups, kinds = _coded(column.iloc[rows]).codes, categories.codes[rows]
    pairs = np.unique(np.column_stack([groups, kinds]), axis=0)
    if len(rows) < _SHORTEST_RUN or len(pairs) < 1.5 * max(len(set(each)) for each in pairs.T):
        return False
    _, nearest = cKDTree(positions[rows]).query(positions[rows], range(2, 10))
    chance = np.square(np.bincount(groups) / len(groups)).sum()
    return bool((groups[nearest] == groups[:, None]).mean() < min(2 * chance, (1 + chance) / 2))


def _area(positions: Floats, groups: Coded) -> float:
    """The summed area of the box around each group."""
    import pandas as pd

    grouped = pd.DataFrame(positions[:, :2]).groupby(groups.codes)
    return float((grouped.max() - grouped.min()).prod(axis=1).sum())


def _coded(column: "Series[Any]") -> Coded:
    distinct = as_text(column).dictionary_encode()
    written = [
        unicodedata.normalize("NFC", each).replace("\N{NO-BREAK SPACE}", " ")
        for each in distinct.dictionary.to_pylist()
    ]
    names, codes = np.unique(np.array(written, object), return_inverse=True)
    return Coded(codes.astype(np.int32)[np.asarray(distinct.indices)], names.tolist())


def _combined(table: "DataFrame", columns: list[str]) -> Coded:
    """One code for each combination of values that occurs."""
    if not columns:
        return Coded(np.zeros(len(table), np.int32), [""])
    if len(columns) == 1:
        return _coded(table[columns[0]])
    first, last = _combined(table, columns[:-1]), _coded(table[columns[-1]])
    width = len(last.names)
    pairs, codes = np.unique(first.codes.astype(np.int64) * width + last.codes, return_inverse=True)
    names = [f"{first.names[pair // width]} / {last.names[pair % width]}" for pair in pairs]
    return Coded(codes.astype(np.int32), names)


def _with_coordinates(cells: "DataFrame", matrices: Mapping[str, Any]) -> "DataFrame":
    """Coordinates among the matrices, as Scanpy and Squidpy keep them, come before any columns."""
    table = cells.reset_index(names="obs_names", allow_duplicates=True)
    for key in ("spatial", "X_spatial"):
        if key in matrices:
            axes = dict(zip("xyz", np.asarray(matrices[key]).T, strict=False))
            return table.rename(columns={axis: f"obs_{axis}" for axis in axes}).assign(**axes)
    return table


def _read_anndata(file: File) -> "DataFrame":
    """Read the cells and their coordinates, and leave the expression matrix on disk."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise InputError(
            f"{file.name}: reading AnnData needs an extra: in Mottle's checkout, run "
            'pip install ".[anndata]"'
        ) from None
    size = 0

    def read(path: str) -> Any:
        nonlocal size
        parts = [root[path]]
        for part in parts:
            if isinstance(part, h5py.Group):
                parts += [part[key] for key in part if part[key] not in parts]
            elif part.external or part.is_virtual:
                raise InputError(f"{part.name} refers to another file")
            elif (size := size + part.nbytes) > limits.MAX_TABLE_BYTES:
                raise InputError(f"its cells take more than {limits.MAX_TABLE_BYTES:,} bytes")
        return read_elem(root[path])

    try:
        with file.open() as stream, h5py.File(stream) as root:
            keys = [key for key in ("spatial", "X_spatial") if f"obsm/{key}" in root]
            return _with_coordinates(read("obs"), {key: read(f"obsm/{key}") for key in keys})
    except MemoryError:
        raise
    except Exception as error:  # h5py and anndata report damage by exceptions of every type
        raise InputError(f"{file.name} cannot be read as AnnData: {error}") from error
