import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_iris

import mottle
from mottle import InputError
from mottle.errors import PluginError
from mottle.plugin_api import Classifier
from mottle.plugins.features.gradients import Gradients
from tests.classification.shapes import draw, save

IMAGES, CLASSES = draw(36)
NEW, TRUTH = draw(9, seed=1)


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "train", IMAGES, CLASSES)


def accuracy(model, source=NEW, labels=TRUTH):
    return mottle.apply(model, source, labels=labels).run["summary"]["accuracy"]


def rows(folder):
    with (folder / "labels.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_commands(cli, folder, tmp_path):
    (folder / "README.txt").write_text("shapes")
    (folder / "bar/cut.png").write_bytes((folder / "bar/0.png").read_bytes()[:99])
    status, _, errors = cli("train", folder, "--out", tmp_path / "model")
    assert (status, "36 of 36 right in cross-validation" in errors) == (0, True)
    skipped = json.loads((tmp_path / "model/run.json").read_text())["skipped"]
    assert {each["name"] for each in skipped} == {"README.txt", "bar/cut.png"}
    page = (tmp_path / "model/report.html").read_text()
    assert all(part in page for part in ("against rank", "Confusion", "Singular images"))

    new = save(tmp_path / "new", NEW, [*TRUTH[:-1], "bar"])
    status, _, errors = cli("apply", tmp_path / "model", new, "--out", tmp_path / "out")
    assert (status, "8 of 9 right" in errors) == (0, True)
    found = {row["file"]: row["label"] for row in rows(tmp_path / "out")}
    assert list(found.items())[:4] == [(f"bar/{n}.png", TRUTH[n]) for n in (0, 3, 6, 8)]
    assert "<b>bar</b> taken for <b>ring</b>" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("features", ["pixels", "gradients"])
@pytest.mark.parametrize("classifier", ["svd", "centroid", "eigenfaces"])
def test_a_model_of_a_matrix_labels_files_of_any_size(classifier, features, tmp_path):
    matrix = IMAGES.reshape(36, -1).T / 127.5 - 1
    options = {"classifier": classifier, "features": features, "shape": "12x16"}
    model = mottle.train(matrix, labels=CLASSES, **options).model
    assert accuracy(model, save(tmp_path, *draw(9, 1, 40, 50)), None) == 1


def test_every_form_of_input_gives_the_same_answers(folder, tmp_path):
    paths = [folder / name / f"{index}.png" for index, name in enumerate(CLASSES)]
    flat = save(tmp_path / "flat", IMAGES, ["all"] * 36) / "all"
    pd.DataFrame({"image": range(36), "label": CLASSES})[::-1].to_csv(
        tmp_path / "y.csv", index=False
    )
    inputs = [
        (folder, None),
        (shutil.make_archive(tmp_path / "all", "zip", tmp_path, "train"), None),
        (flat, tmp_path / "y.csv"),
        (paths, CLASSES),
        (list(IMAGES), list(CLASSES)),
        (IMAGES, pd.Series(CLASSES)),
    ]
    models = [mottle.train(source, labels=labels, rank=3).model for source, labels in inputs]
    files = save(tmp_path / "new", NEW, ["all"] * 9)
    first, *others = (mottle.apply(model, files).table for model in models)
    assert list(first["label"]) == list(TRUTH)
    for other in others:
        pd.testing.assert_frame_equal(other, first, atol=2e-4)


def test_threads_change_nothing():
    digits = load_digits()
    one, three = (
        mottle.train(digits.images[:300], labels=digits.target[:300], threads=n) for n in (1, 3)
    )
    for name in ("model.mottle", "labels.csv", "report.html"):
        assert (one.folder / name).read_bytes() == (three.folder / name).read_bytes()


def test_defaults_on_other_digits():
    digits = load_digits()
    model = mottle.train(digits.data[:900], labels=digits.target[:900], shape="8x8").model
    assert accuracy(model, digits.data[900:], digits.target[900:]) > 0.97


def test_a_data_frame_with_its_label_column():
    iris = load_iris(as_frame=True).frame.sample(frac=1, random_state=0).rename_axis("plant")
    model = mottle.train(iris[:100]).model
    assert model.about.features == 4
    assert accuracy(model, iris[100:], None) > 0.9


def test_held_out_labels_are_honest():
    rng = np.random.default_rng(0)
    table = mottle.train(rng.random((60, 100)), labels=rng.integers(3, size=60), rank=30).table
    assert (table["label"] == table["truth"]).all()
    assert (table["held_out"] == table["truth"]).mean() < 0.55


def test_close_calls_get_no_label():
    model = mottle.train(np.eye(2, 3), labels=["x", "y"], give_up=0.2).model
    new = np.array([[1, 0.1, 0], [1, 0.95, 0]])
    result = mottle.apply(model, new)
    assert [row["label"] for row in rows(result.folder)] == ["x", ""]
    assert result.run["summary"]["gave_up"] == 1
    assert list(mottle.apply(model, new, give_up=0).table["label"]) == ["x", "x"]


@pytest.mark.parametrize("classifier", ["svd", "eigenfaces"])
def test_classes_smaller_than_the_rank(classifier):
    result = mottle.train(IMAGES[:5], labels=CLASSES[:5], rank=20, classifier=classifier)
    assert accuracy(result.model) == 1
    assert "'ring'" in result.run["notices"][0]


@pytest.mark.parametrize("features", ["pixels", "gradients"])
def test_mixed_sizes_and_modes(folder, features):
    for path, size in zip(folder.glob("*/[012].png"), [(12, 16), (64, 48), (9, 9)], strict=True):
        Image.open(path).resize(size).convert("RGBA").save(path)
    result = mottle.train(folder, features=features)
    assert result.model.about.form.shape == (12, 16, 1)
    assert (result.table["held_out"] == result.table["truth"]).all()


def test_classes_that_differ_only_in_colour():
    tinted = IMAGES[..., None] * np.eye(3)[np.arange(36) // 12, None, None]
    result = mottle.train(tinted, labels=np.arange(36) // 12)
    assert result.run["summary"]["cross_validated_accuracy"] == 1


def test_gradients_ignore_brightness_and_contrast():
    images = IMAGES[..., None].astype(float)
    assert Gradients().extract(images / 99 - 1) == pytest.approx(
        Gradients().extract(images), abs=1e-4
    )
    assert not Gradients().extract(np.full((1, 1, 5, 1), 7.0)).any()


def test_gradients_are_aligned_unless_told_otherwise():
    images = np.zeros((3, 40, 40, 1))
    images[0, 6:18, 6:14] = images[1, 20:32, 24:32] = images[2, 4:28, 12:28] = 1
    aligned, plain = (Gradients(align=align).extract(images) for align in (True, False))
    assert (aligned @ aligned[0]).min() > 0.85 > 0.5 > (plain[1:] @ plain[0]).max()


def test_a_stray_spelling_of_a_class_is_named():
    notices = mottle.train(IMAGES, labels=["Bar.", *CLASSES[1:]]).run["notices"]
    assert any("'bar' and 'Bar.'" in notice for notice in notices)


def test_an_id_column_is_no_feature_wherever_it_stands(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,ID,label\n1,0,7,a\n0,1,8,b\n")
    result = mottle.train(tmp_path / "a.csv")
    assert (result.model.about.form.columns, rows(result.folder)[0]["id"]) == (("x", "y"), "7")


def test_names_stay_text(tmp_path):
    names = {"bar": "<script>", "cross": "=1+1", "ring": "caf\udce9"}
    result = mottle.train(save(tmp_path, IMAGES, [names[each] for each in CLASSES]))
    assert "<script>" not in (result.folder / "report.html").read_text()
    assert {row["label"] for row in rows(result.folder)} == {"<script>", "'=1+1", "caf\\udce9"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": ["bar"] * 36}, "only one class, 'bar'"),
        ({"labels": np.linspace(0.5, 1.5, 36)}, "measurements"),
        ({"labels": CLASSES, "classifier": "centroid", "rank": 2}, "has no rank"),
        ({"labels": CLASSES, "classifier": "eigenfaces", "rank": 0}, "at least 1"),
        ({"labels": CLASSES, "features": "gradients"}, "needs images"),
    ],
)
def test_refusals_of_a_matrix(options, cause):
    with pytest.raises(InputError, match=cause):
        mottle.train(IMAGES.reshape(36, -1), **options)


def test_refusals_of_folders(folder, tmp_path):
    with pytest.raises(InputError, match="two or more classes"):
        mottle.train(folder / "bar")
    with pytest.raises(InputError, match="only one class, 'ring'"):
        mottle.train(folder, exclude=["bar", "cross"])
    with pytest.raises(InputError, match="sorted in more than one way"):
        mottle.train(folder, labels=CLASSES)
    with pytest.raises(InputError, match="35 labels for 36 images"):
        mottle.train(folder, labels=CLASSES[1:])
    save(tmp_path / "test", NEW, TRUTH)
    with pytest.raises(InputError, match="folders test and train"):
        mottle.train(tmp_path)


def test_new_data_must_suit_the_model(folder):
    model = mottle.train(np.eye(2, 3), labels=["x", "y"]).model
    with pytest.raises(InputError, match="trained on vectors"):
        mottle.apply(model, folder)
    with pytest.raises(InputError, match=r"samples of 3 values, and .* is 4x5"):
        mottle.apply(model, np.ones((4, 5)))


class Median(Classifier):
    broken: bool = False

    def fit(self, samples, classes, rank):
        return {"medians": np.array([np.median(samples[classes == k], 0) for k in range(3)])}

    def distances(self, fitted, samples, rank):
        return abs(samples[:, None] - fitted["medians"][self.broken :]).sum(axis=2)


def test_a_classifier_of_ones_own():
    model = mottle.train(IMAGES, labels=CLASSES, classifier=Median()).model
    assert list(mottle.apply(model, NEW, classifier=Median()).table["label"]) == list(TRUTH)
    with pytest.raises(PluginError, match=r"Median must return a \(\d+, 3\) array"):
        mottle.train(IMAGES, labels=CLASSES, classifier=Median(broken=True))


def test_a_stored_model_still_opens():
    stored = Path(__file__).parents[1] / "fixtures/classifier-v1.mottle"
    assert accuracy(stored) == 1
    residuals = list(mottle.apply(stored, IMAGES[:3]).table["residual"])
    assert residuals == pytest.approx([0.0463, 0.0430, 0.0327], abs=2e-4)  # its features still fit
