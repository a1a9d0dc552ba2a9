import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import mottle
from mottle import InputError
from mottle.bundle import Bundle
from tests.points.tissues import simulate

FIXTURE = Path(__file__).parents[1] / "fixtures/points-1.mottle"


def test_apply_agrees_with_discover_and_leaves_the_model_unchanged(cells, found, cli, tmp_path):
    cells.to_csv(tmp_path / "cells.csv", index=False)
    before = (found.folder / "model.mottle").read_bytes()
    status, *_ = cli("apply", found.folder, tmp_path / "cells.csv", "--out", tmp_path / "out")
    assert status == 0
    pd.testing.assert_frame_equal(mottle.Result(tmp_path / "out").table, found.table)
    assert (found.folder / "model.mottle").read_bytes() == before


def test_a_sample_is_labelled_the_same_in_any_company(cells, found):
    alone = mottle.apply(found.model, cells[cells["sample"] == "s1"]).table
    np.testing.assert_array_equal(alone["confidence"], found.table["confidence"][-len(alone) :])


def test_new_samples_in_another_unit_are_labelled(found):
    table, truth = simulate(cells=1200, samples=3, contrast=0.9)
    new = table[2400:].assign(x=table["x"] / 700, y=table["y"] / 700)
    assert ari(truth[2400:], mottle.apply(found.model, new).table["topic"]) > 0.75


def test_the_model_remembers_its_columns(cells, found):
    table = cells.set_axis(["where", "u", "v", "kind"], axis=1).assign(cell_type="other")
    model = mottle.discover(table, topics=3, sample="where", x="u", y="v", category="kind").model
    np.testing.assert_array_equal(mottle.apply(model, table).table["topic"], found.table["topic"])


def test_unseen_categories_are_reported_and_labelled_by_their_neighbours(cells, found):
    new = cells.index % 20 == 0
    result = mottle.apply(found.model, cells.assign(cell_type=cells["cell_type"].mask(new, "NK")))
    assert result.run["summary"]["unseen_categories"] == {"NK": 120}
    assert "'NK'" in result.run["notices"][0]
    assert (result.table["topic"] == found.table["topic"])[new].mean() > 0.9
    with pytest.raises(InputError, match="knows none of the categories 'NK'"):
        mottle.apply(found.model, cells.assign(cell_type="NK"))


def test_a_model_of_the_first_format_labels_points():
    x, y = np.indices((60, 20)).reshape(2, -1)
    kinds = np.where((x + y) % 3 == 0, "stroma", np.where(x < 40, "B", "T"))
    topics = mottle.apply(FIXTURE, pd.DataFrame({"x": x, "y": y, "type": kinds})).table["topic"]
    assert np.mean(topics == (x >= 40)) > 0.97


@pytest.mark.parametrize(
    ("note", "topics"),
    [
        ({"categories": ["B"]}, None),
        ({"inference": {"scale": 22, "alpha": 2, "particles": 10**9, "seed": 0}}, None),
        ({"columns": {"w": "x"}}, None),
        ({}, np.full((2, 3), np.nan)),
        ({}, np.full((2, 3), -0.5)),
        ({}, np.full(3, 0.5)),
        ({}, np.empty((0, 3))),
        ({}, np.full((256, 3), 1 / 3)),
    ],
)
def test_an_altered_model_is_refused(note, topics, tmp_path):
    sound = Bundle.read(io.BytesIO(FIXTURE.read_bytes()))
    with (tmp_path / "m.mottle").open("wb") as stream:
        Bundle(sound.note | note, sound.arrays if topics is None else {"topics": topics}).write(
            stream
        )
    with pytest.raises(InputError, match=r"m\.mottle is damaged"):
        mottle.load(tmp_path / "m.mottle")
