import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from mottle.errors import InputError
from mottle.evaluation import ClassScores, evaluate, score
from mottle.report.palette import PALETTE

TOPICS = np.array([[5, 5, 5, 2], [2, 2, 7, 7]], np.uint8)
CLASSES = np.array([[0, 0, 1, 1], [1, 1, 1, 255]], np.uint8)
COLOURS = np.zeros((256, 3), np.uint8)
COLOURS[:2] = (128, 0, 0), (0, 128, 0)


def save(path, pixels, palette=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette.tobytes())
    image.save(path)


@pytest.fixture
def result(tmp_path):
    for name in ("a", "sub/b"):
        save(tmp_path / f"out/labels/{name}.png", TOPICS, PALETTE)
    return tmp_path / "out"


@pytest.mark.parametrize("form", ["grey", "palette", "16-bit", "colour", "beside photos"])
def test_masks_of_every_form_give_the_scores_worked_by_hand(form, result, tmp_path):
    for name in ("a", "sub/b"):
        path = tmp_path / f"truth/{name}.png"
        if form == "beside photos":
            save(path.with_suffix(".bmp"), PALETTE[TOPICS])
            path = tmp_path / f"truth/{name}_GT.bmp"
        pixels = {"grey": CLASSES, "palette": CLASSES, "16-bit": CLASSES.astype(np.uint16)}
        save(path, pixels.get(form, COLOURS[CLASSES]), COLOURS if form == "palette" else None)
    scores = evaluate(result, tmp_path / "truth")
    assert sorted(scores.classes.values(), key=lambda each: each.topic) == [
        ClassScores("2", 3 / 5, 3 / 5, 0, 3 / 4),
        ClassScores("5", 2 / 3, 1, pytest.approx(1 / 3), 4 / 5),
    ]
    assert (scores.count, scores.accuracy, scores.purity) == (14, 5 / 7, 6 / 7)
    assert scores.miou == pytest.approx((3 / 5 + 2 / 3) / 2)


def test_white_in_a_binary_mask_is_a_class_unless_it_is_named_void(result, tmp_path):
    save(tmp_path / "truth/a.png", np.where(TOPICS == 5, 255, 0).astype(np.uint8))
    scores = evaluate(result, tmp_path / "truth")
    assert scores.classes["255"].iou == 1
    assert scores.notices == ["1 of 2 label images have no mask"]
    assert list(evaluate(result, tmp_path / "truth", void=["255"]).classes) == ["0"]


def test_masks_whose_palettes_differ_are_compared_by_colour(result, tmp_path):
    region = (TOPICS == 5).astype(np.uint8)
    save(tmp_path / "truth/a.png", region, COLOURS[:2])
    save(tmp_path / "truth/sub/b.png", 1 - region, COLOURS[1::-1])
    assert evaluate(result, tmp_path / "truth").classes["#008000"].iou == 1


@pytest.mark.parametrize(
    ("name", "pixels", "cause"),
    [
        ("a.png", CLASSES.T, "a.png has 2×4 pixels, but its labels 4×2"),
        ("a.jpg", CLASSES, "lossless"),
        ("other.png", CLASSES, "no mask with the name of a label image"),
    ],
)
def test_unfit_masks_are_refused(name, pixels, cause, result, tmp_path):
    save(tmp_path / "truth" / name, pixels)
    with pytest.raises(InputError, match=cause):
        evaluate(result, tmp_path / "truth")


@pytest.mark.parametrize("seed", range(8))
def test_ari_and_nmi_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    classes = rng.integers(1 + seed % 4, size=60)
    topics = np.where(rng.random(60) < 0.5, classes, rng.integers(1 + seed // 2, size=60))
    scores = score(Counter(zip(map(str, topics), map(str, classes), strict=True)))
    assert scores.ari == pytest.approx(adjusted_rand_score(classes, topics))
    assert scores.nmi == pytest.approx(normalized_mutual_info_score(classes, topics))


def test_rows_are_scored_against_a_file_or_a_column(tmp_path, cli):
    (tmp_path / "labels.csv").write_text("x,zone,topic\n1,NA,1\n1,NA,1\n2,B,0\n3,void,1\n")
    (tmp_path / "truth.csv").write_text("anything\nNA\nNA\nB\nvoid\n")
    status, out, err = cli("evaluate", tmp_path, "--truth", tmp_path / "truth.csv", "--json")
    assert status == 0
    assert err.endswith(" left out as void: void\n")
    assert json.loads(out)["classes"]["NA"]["topic"] == "1"
    assert "ARI 1.0000" in cli("evaluate", tmp_path, "--column", "zone")[1]
    (tmp_path / "truth.csv").write_text("region\nB\n")
    assert (
        "1 rows, but there are 4" in cli("evaluate", tmp_path, "--truth", tmp_path / "truth.csv")[2]
    )


def test_a_classifier_is_scored_by_name_and_rows_are_paired_by_id(tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\n'=a.png,cat\nb.png,dog\nc.png,dog\n")
    (tmp_path / "truth.csv").write_text("file,class\nc.png,cat\nb.png,cat\n=a.png,cat\n")
    assert evaluate(tmp_path, tmp_path / "truth.csv").accuracy == 1 / 3


def independent_scores(data, kind, found, truth):
    command = [sys.executable, data.parent / "tools/score.py", kind, found, truth]
    return json.loads(subprocess.check_output(command))


def test_masks_agree_with_the_independent_scorer(data, tmp_path):
    save_to, rng = tmp_path / "truth", np.random.default_rng(0)
    for path in sorted((data / "msrc/truth").glob("*.png"))[::8]:
        mask = np.asarray(Image.open(path))
        save(save_to / path.name, mask)
        noise = rng.integers(2, size=mask.shape, dtype=np.uint8)
        save(tmp_path / "labels" / path.name, np.roll(mask, 20, 1) % 7 * 2 + noise, PALETTE)
    (save_to / "classes.txt").write_text((data / "msrc/truth/classes.txt").read_text())
    expected = independent_scores(data, "masks", tmp_path / "labels", save_to)
    scores = evaluate(tmp_path, save_to)
    for name in ("miou", "accuracy", "purity"):
        assert getattr(scores, name) == pytest.approx(expected[name])
    for name, rates in expected["classes"].items():
        assert {key: getattr(scores.classes[name], key) for key in rates} == pytest.approx(rates)


def test_rows_agree_with_the_independent_scorer(data, tmp_path):
    cells, truth = pd.read_csv(data / "tissue/starmap.csv"), data / "tissue/starmap-truth.csv"
    cells.assign(topic=pd.factorize(cells["cell_type"])[0]).to_csv(tmp_path / "labels.csv")
    scores = evaluate(tmp_path, truth)
    expected = independent_scores(data, "points", tmp_path / "labels.csv", truth)
    assert {"ari": scores.ari, "nmi": scores.nmi} == pytest.approx(expected)


@pytest.mark.parametrize("written", ["7 2 2 1", "7.0e+00\n2.0e+00\n2.0e+00\n1.0e+00\n"])
def test_a_classifier_is_scored_by_a_plain_list(tmp_path, written):
    (tmp_path / "labels.csv").write_text("sample,label\n1,7\n2,2\n3,1\n4,1\n")
    (tmp_path / "truth.dat").write_text(written)
    assert evaluate(tmp_path, tmp_path / "truth.dat").accuracy == 3 / 4
