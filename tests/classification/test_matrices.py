"""Each way of saving a matrix and its labels gives the same samples, or says what is wrong."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from mottle import InputError, limits
from mottle.classification.matrix_samples import new_samples, training_samples
from mottle.classification.options import TrainOptions
from mottle.corpus import File
from mottle.readers.labels import class_names
from tests.classification.shapes import draw

VALUES = np.random.default_rng(0).normal(size=(6, 4)).round(2)
NUMBERS, NAMES = [1, 2, 10, 1, 2, 10], ["NA", "007", "polar bear", "NA", "007", "é"]
FRAME = pd.DataFrame(VALUES, list("uvwxyz"), list("abcd"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def written(name, content):
    """A file of some text or of an array, or else whatever a function writes."""
    if isinstance(content, str):
        return File.from_bytes(name, content.encode())
    if callable(content):
        content(name)
    else:
        np.save(name := f"{name}.npy", content)
    return File.from_path(Path(name))


def read(matrix, labels=NUMBERS, name="x", **options):
    options = TrainOptions.parse(options)
    labels = None if labels is None else written("y", labels)
    return training_samples(written(name, matrix), labels, options, options.sides)


MATRICES = {
    "x.npy": lambda path: np.save(path, VALUES.astype(">f8")),
    "columns.npy": lambda path: np.save(path, VALUES.T),
    "x.npz": lambda path: np.savez_compressed(path, x=VALUES, y=NUMBERS),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csc_array(VALUES)),
    "x.mat": lambda path: savemat(path, {"x": VALUES.T, "y": NUMBERS}, do_compression=True),
    "sparse.mat": lambda path: savemat(path, {"x": sparse.csc_array(VALUES)}),
    "x.dat": lambda path: np.savetxt(path, VALUES.T, "%16.7e", header="a, b", newline="\r\n"),
    "commas.txt": lambda path: np.savetxt(path, VALUES, delimiter=","),
    "x.tsv": lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16"),
    "german.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", index=False),
    "pandas.csv.gz": lambda path: pd.DataFrame(VALUES).to_csv(path),
    "numbered.csv": lambda path: pd.DataFrame(VALUES).to_csv(path, index=False),
    "columns.csv": lambda path: FRAME.T.to_csv(path),
    "ids.csv": lambda path: FRAME.set_axis(range(6)).to_csv(path, index_label="Patient ID"),
    "x.parquet": lambda path: FRAME.to_parquet(path),
    "leak.csv": lambda path: FRAME.assign(Class=NUMBERS).to_csv(path),
}


@pytest.mark.parametrize("name", MATRICES)
def test_matrices(name):
    samples = read(MATRICES[name], name=name)
    assert samples.values == pytest.approx(VALUES)
    again = new_samples(written(name, MATRICES[name]), None, TrainOptions(), samples.form)
    assert np.array_equal(again.values, samples.values)


@pytest.mark.parametrize("truth", [NUMBERS, NAMES])
@pytest.mark.parametrize(
    "save",
    [
        lambda truth: np.array(truth)[:, None],
        lambda truth: "\r\n".join(map(str, truth)) + "\r\n\r\n",
        lambda truth: "\n".join(map(str, ["animal", *truth])),
        lambda truth: ",".join(map(str, truth)),
        lambda truth: pd.Series(truth).to_csv,
        lambda truth: pd.DataFrame({"Label": truth, "note": "-", "more": 1}).to_csv,
        lambda truth: pd.DataFrame({"kind": truth}).to_parquet,
        lambda truth: lambda path: savemat(path, {"x": VALUES, "y": truth}, appendmat=False),
        lambda truth: lambda path: savemat(path, {"y": np.array(truth, object)}, appendmat=False),
    ],
)
def test_labels(save, truth):
    assert read(VALUES, save(truth)).truth == list(map(str, truth))


def test_classes_have_one_spelling():
    assert class_names([" 6.0000000e+00", "6", "-1.0", "007", "nan"]) == ["6", "6", "-1", "007", ""]
    assert class_names(["1.1", "1.10"]) == ["1.1", "1.10"]
    assert class_names(["e\N{COMBINING ACUTE ACCENT}", "1.0"]) == ["é", "1.0"]


def test_labels_are_matched_by_id():
    backwards = pd.Series(NAMES, FRAME.index, name="label")[::-1]
    assert read(FRAME.to_csv, backwards.to_csv).truth == NAMES
    with pytest.raises(InputError, match="lack the id 'u'"):
        read(FRAME.to_csv, backwards.rename({"u": "q"}).to_csv)


def test_columns_are_matched_by_name():
    table = FRAME.assign(species=NAMES)
    samples = read(table.to_csv, None, label_column="Species")
    assert samples.truth == NAMES
    shuffled = written("new.csv", table.iloc[:, ::-1].rename(columns=str.upper).to_csv)
    again = new_samples(shuffled, None, TrainOptions(), samples.form)
    assert (again.values.tolist(), again.truth) == (VALUES.tolist(), NAMES)
    with pytest.raises(InputError, match="lacks the column 'b'"):
        new_samples(
            written("new.csv", FRAME.drop(columns="b").to_csv), None, TrainOptions(), samples.form
        )


def test_a_square_matrix_needs_its_layout():
    square = VALUES[:4]
    with pytest.raises(InputError, match="--layout"):
        read(square, NUMBERS[:4])
    samples = read(square, NUMBERS[:4], layout="columns")
    assert np.array_equal(samples.values, square.T)
    again = new_samples(written("x", square), None, TrainOptions(), samples.form)
    assert np.array_equal(again.values, square.T)
    assert "square" in again.notices[0]


@pytest.mark.parametrize("shape", ["12x16", "16 X 12", (12, 16)])
def test_images_are_unfolded_along_their_lines(shape):
    images, _ = draw(6)
    assert np.array_equal(read(images.reshape(6, -1), shape=shape).values[..., 0], images)


def test_stacks_have_their_samples_first_or_last():
    images, _ = draw(6)
    for stack in (images, np.moveaxis(images, 0, -1), images[..., None]):
        samples = read(stack)
        assert np.array_equal(samples.values[..., 0], images)
    one = new_samples(written("x", images[0]), None, TrainOptions(), samples.form)
    assert np.array_equal(one.values[..., 0], images[:1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"labels": NUMBERS[:5]}, "5 labels, but x.npy has 6 rows and 4 columns"),
        ({"labels": "9\n1\n2\n1\n2\n1\n2"}, "7 labels"),
        ({"labels": None}, "needs labels"),
        ({"labels": ""}, "0 labels"),
        ({"labels": np.eye(6)}, "one vector of labels"),
        ({"labels": [1, 2, np.nan, 1, 2, 1]}, "sample 3 of x.npy has no label"),
        ({"labels": np.array(NAMES, object)}, "Python objects"),
        ({"shape": "3x3"}, "samples of 4 values, got 3x3"),
        ({"shape": "16"}, "HEIGHTxWIDTH"),
        ({"matrix": np.where(VALUES[2, 1] == VALUES, np.nan, VALUES)}, "row 3, column 2"),
        ({"matrix": "a,b\n1,2\n3,\n"}, "row 2, column 'b'"),
        ({"matrix": "a,b\n1,2\n3,many\n"}, "'many' in row 2"),
        ({"matrix": "1 2 3\n4 5\n"}, "x is not a matrix of numbers"),
        ({"matrix": ""}, "holds no numbers"),
        ({"matrix": VALUES * 1j}, "complex128, not numbers"),
        ({"matrix": "MATLAB 7.3 MAT-file"}, "-v7"),
        ({"matrix": "MATLAB 5.0 MAT-file"}, "x cannot be read"),
        ({"matrix": lambda p: np.savez(p, a=VALUES, b=VALUES), "name": "x.npz"}, "has a, b"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        read(**{"matrix": VALUES} | arguments)


def test_a_matrix_past_the_limit_is_refused_by_its_header(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARRAY_BYTES", 80)
    for name in ("x.npz", "x.mat", "sparse.npz"):
        with pytest.raises(InputError, match="at most 20 values"):
            read(MATRICES[name], name=name)
