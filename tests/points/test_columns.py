"""Tables of points as people have them, from the file to labels.csv."""

import csv
import zipfile

import numpy as np
import pandas as pd
import pytest

import mottle
from mottle import InputError


def discover(source, **options):
    return mottle.discover(source, topics=3, **options)


def assert_same(result, found):
    np.testing.assert_array_equal(result.table["confidence"], found.table["confidence"])


SAVES = {
    "cells.csv": lambda t, path: t.to_csv(path),
    "german.csv": lambda t, path: t.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "excel.txt": lambda t, path: t.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "cells.TSV.gz": lambda t, path: t.to_csv(path, sep="\t"),
    "cells.parquet": lambda t, path: t.astype({"cell_type": "category"}).to_parquet(path),
}


@pytest.mark.parametrize("name", SAVES)
def test_each_form_of_file_gives_the_same_labels(cells, found, name, tmp_path):
    SAVES[name](cells, tmp_path / name)
    result = discover(tmp_path / name)
    assert_same(result, found)
    np.testing.assert_array_equal(result.table["x"], cells["x"])


@pytest.mark.parametrize(
    "header",
    [
        ["Image", "Centroid X µm", "Centroid Y µm", "Classification"],
        ["sample_id", "x_centroid", "y_centroid", "Cluster"],
        ["Slide ID", "Cell X Position", "Cell Y Position", "Phenotype"],
        [" SAMPLE", "X ", "Y", "Cell Type"],
        ["Mouse", "x", "y", "anything"],
    ],
    ids=["QuPath", "Xenium", "inForm", "capitals", "only column left"],
)
def test_usual_headers_are_found(cells, found, header, tmp_path):
    cells.to_csv(tmp_path / "cells.csv", header=header, index=False, encoding="cp1252")
    assert_same(discover(tmp_path / "cells.csv"), found)


def test_options_name_other_columns_and_guesses_are_told(cells, found):
    table = cells.set_axis(["where", "across", "Centroid Y", "kind"], axis=1).assign(x=1, type="a")
    result = discover(table, x="across", category="kind", sample="where")
    assert_same(result, found)
    assert result.run["notices"] == ["read the columns 'Centroid Y' as y"]


def test_fields_side_by_side_are_one_sample(cells):
    one = cells[cells["sample"] == "s0"].drop(columns="sample")
    tiled = one.assign(fov=one["x"] // 250)
    assert discover(tiled).run["summary"]["samples"] == 1
    assert discover(tiled.assign(x=one["x"] % 250)).run["summary"]["samples"] == 4


def test_a_folder_of_tables_has_a_sample_for_each_file(cells, found, tmp_path):
    for name, table in cells.groupby("sample"):
        table.drop(columns="sample").to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "notes.csv").write_text("who,when\nme,today\n")
    result = discover(tmp_path)
    assert_same(result, found)
    assert result.table["file"].tolist() == (cells["sample"] + ".csv").tolist()
    assert [each["name"] for each in result.run["skipped"]] == ["notes.csv"]


def test_anndata_in_memory_and_on_disk(cells, found, tmp_path):
    anndata = pytest.importorskip("anndata")
    ids = pd.Index([f"cell-{row}" for row in cells.index], dtype=object)
    obs = cells[["sample", "cell_type"]].astype(object).set_axis(ids)
    with pd.option_context("future.infer_string", False):  # anndata cannot write Arrow strings
        obs = obs.set_axis(list(obs), axis=1)
        annotated = anndata.AnnData(obs=obs, obsm={"spatial": cells[["x", "y"]].to_numpy()})
        annotated.write_h5ad(tmp_path / "cells.h5ad")
    for source in (annotated, tmp_path / "cells.h5ad"):
        result = discover(source)
        assert_same(result, found)
        assert result.table["obs_names"].tolist() == list(ids)
    (tmp_path / "cut.h5ad").write_bytes((tmp_path / "cells.h5ad").read_bytes()[:3000])
    with pytest.raises(InputError, match=r"cut\.h5ad cannot be read as AnnData"):
        discover(tmp_path / "cut.h5ad")


def test_text_is_kept_as_written_and_cannot_become_a_formula(cells, tmp_path):
    kinds = ["NA", "007", "7", "=1+1", "-/-", "<b>T</b>"]
    table = cells.assign(
        x=-cells["x"],
        cell_type=np.resize(kinds, len(cells)),
        id=[f"{row:05}" for row in cells.index],
        topic="mine",
    )
    table.to_csv(tmp_path / "cells.csv", index=False)
    result = discover(tmp_path / "cells.csv")
    assert result.model.categories == sorted(kinds)
    with (result.folder / "labels.csv").open() as stream:
        rows = list(csv.DictReader(stream))[:6]
    assert [row["cell_type"] for row in rows] == ["NA", "007", "7", "'=1+1", "'-/-", "<b>T</b>"]
    assert [float(row["x"]) for row in rows] == table["x"][:6].tolist()
    kept = result.table.rename(columns={"topic": "found", "input_topic": "topic"})[list(table)]
    pd.testing.assert_frame_equal(kept, table, check_dtype=False)


def test_a_workbook_is_refused_with_advice(tmp_path):
    with zipfile.ZipFile(tmp_path / "cells.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(InputError, match=r"cells\.xlsx is not a table; save it as CSV"):
        discover(tmp_path / "cells.xlsx")


def test_a_no_break_space_makes_no_new_category(cells, found):
    table = cells.copy()
    table.loc[::2, "cell_type"] = table["cell_type"].str.replace(" ", "\N{NO-BREAK SPACE}")
    assert_same(discover(table), found)


def test_rows_without_coordinates_keep_their_place_and_get_no_topic(cells, found):
    gaps = cells[:3].assign(x=[np.nan, 1, np.inf], y=[1, np.nan, 1])
    result = discover(pd.concat([gaps, cells], ignore_index=True))
    assert result.table[["topic", "confidence", "mix_0"]][:3].isna().all(axis=None)
    np.testing.assert_array_equal(result.table["topic"][3:], found.table["topic"])
    assert result.run["notices"] == ["3 of 2,403 rows lack a coordinate and get no topic"]


def test_points_without_a_category_are_labelled_and_counted(cells):
    result = discover(cells.assign(cell_type=cells["cell_type"].mask(cells.index < 9)))
    assert result.table["topic"].notna().all()
    assert result.run["notices"][0].startswith("9 points have no category")


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t.drop(columns="y"), {}, "name the column for y with `y`; it has 'sample'"),
        (lambda t: t, {"category": "kind"}, "has no column 'kind'"),
        (lambda t: t.assign(cell_type=t.index), {}, "has 2,400 different values"),
        (lambda t: t.assign(time="24h"), {}, "'24h' in row 1 .* set `time` to"),
    ],
)
def test_refusals_name_their_cause(cells, change, options, cause):
    with pytest.raises(InputError, match=cause):
        discover(change(cells), **options)


def test_samples_under_an_unknown_name_are_not_laid_over_each_other():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((1200, 2)), columns=["x", "y"])
    table["cell_type"] = rng.choice(list("abcd"), 1200)
    with pytest.raises(InputError, match="column 'cut' lie over each other"):
        discover(table.assign(cut=np.arange(1200) // 400))
    assert len(discover(table.assign(cut=np.arange(1200) // 400), sample="").table) == 1200
    for harmless in (table["x"] // 0.25, table["cell_type"] > "b", table["y"]):
        assert len(discover(table.assign(cut=harmless).sort_values("cut")).table) == 1200
