import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score as ari

import mottle
from benchmarks.harness import score
from benchmarks.peers.tissue_kmeans import cluster
from mottle import InputError
from mottle.discovery.points import tissue as geometry
from tests.points.tissues import TISSUES, blobs, layers, simulate

MIX = ["mix_0", "mix_1", "mix_2"]


def topics(table, count=3, **options):
    return mottle.discover(table, topics=count, **options).table["topic"].to_numpy()


def test_the_input_comes_back_with_topic_confidence_and_mix(tissue, found):
    cells, truth = tissue
    table = found.table
    assert list(table) == [*cells, "topic", "confidence", *MIX]
    pd.testing.assert_frame_equal(table[list(cells)], cells, check_dtype=False)
    np.testing.assert_allclose(table[MIX].sum(axis=1), 1, atol=1e-3)
    np.testing.assert_array_equal(table[MIX].to_numpy().argmax(axis=1), table["topic"])
    np.testing.assert_array_equal(table[MIX].max(axis=1), table["confidence"])
    assert ari(truth, table["topic"]) > 0.8
    assert found.run["notices"] == []


def test_confidence_is_lower_where_labels_are_wrong(tissue, found):
    table = found.table.assign(truth=tissue[1])
    usual = table.groupby("topic")["truth"].transform(lambda column: column.mode()[0])
    means = table.groupby(table["truth"] == usual)["confidence"].mean()
    assert means[False] < means[True] - 0.1


@pytest.mark.parametrize(
    "name",
    ["thin rings", "islands", "3-D", "uneven density", "clumped", "many samples", "grid of spots"],
)
def test_beats_kmeans_on_neighbourhoods(name):
    table, truth = simulate(**TISSUES[name])
    count = TISSUES[name]["regions"]
    assert ari(truth, topics(table, count)) > ari(truth, cluster(table, count, 0, 1))


def test_regions_that_barely_differ():
    table, truth = simulate(**TISSUES["faint"], seed=2)
    assert ari(truth, topics(table, 4, seed=2)) > 0.85


@pytest.mark.parametrize(("name", "target"), [("spleen", 0.55), ("starmap", 0.82)])
def test_real_tissue(data, name, target):
    results = [mottle.discover(data / f"tissue/{name}.csv", topics=4, seed=s) for s in range(3)]
    truth = data / f"tissue/{name}-truth.csv"
    scores = [score("points", each.folder / "labels.csv", truth)["ari"] for each in results]
    assert np.mean(scores) >= target


def test_threads_and_the_order_of_rows_change_nothing(cells, found):
    shuffled = cells.sample(frac=1, random_state=0)
    for threads in (1, 3):
        table = mottle.discover(shuffled.reset_index(drop=True), topics=3, threads=threads).table
        np.testing.assert_array_equal(table[MIX], found.table[MIX].iloc[shuffled.index])


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e6, -3e9), (0.37, 5e8)])
def test_unit_and_origin_do_not_matter(cells, found, unit, origin):
    moved = cells.assign(x=cells["x"] * unit + origin, y=cells["y"] * unit - origin)
    assert ari(found.table["topic"], topics(moved)) > 0.98


def test_each_sample_may_have_its_own_unit(cells, found):
    unit = np.where(cells["sample"] == "s0", 1, 1024)
    scaled = cells.assign(x=cells["x"] * unit, y=cells["y"] * unit)
    np.testing.assert_array_equal(topics(scaled), found.table["topic"])


def test_samples_never_share_a_document():
    table, truth = simulate(cells=1500, regions=2, samples=2, contrast=1)
    table.loc[table["sample"] == "s1", "x"] = 1000 - table["x"]
    assert ari(truth, topics(table, 2)) > 0.8
    assert ari(truth, topics(table, 2, sample="")) < 0.3


@pytest.mark.parametrize("clock", ["frames", "dates", "continuous"])
def test_regions_are_followed_through_time(clock):
    table, truth = simulate(layers, cells=12_000, regions=2, dimensions=3, contrast=1)
    moment = table.pop("x")  # so the layers follow each other in time
    days = pd.Timestamp("2024-02-25") + pd.to_timedelta(moment // 50, "D")
    table["time"] = {"frames": moment // 50, "dates": days, "continuous": moment}[clock]
    table = table.rename(columns={"z": "x"})
    assert ari(truth, topics(table, 2)) > 0.6
    assert ari(truth, topics(table, 2, time="")) < 0.1


@pytest.mark.parametrize(("choice", "regions"), [("auto", 3), ("auto", 6), ("4-8", 6)])
def test_chooses_the_number_of_topics_and_says_why(choice, regions):
    table, _ = simulate(blobs, cells=8000, regions=regions, types=30, contrast=0.8)
    result = mottle.discover(table, topics=choice)
    why = result.run["summary"]["choice"]
    assert why["chosen"] == why["topics"][np.argmax(why["scores"])] == regions
    assert f"Why {regions} topics" in (result.folder / "report.html").read_text()


def test_shuffled_categories_get_a_warning(cells):
    shuffled = cells.assign(cell_type=np.random.default_rng(0).permutation(cells["cell_type"]))
    assert "may be noise" in mottle.discover(shuffled).run["notices"][0]


def test_a_sample_cut_into_slabs_has_no_seams(monkeypatch):
    table, truth = simulate(blobs, cells=12_000, contrast=0.9)
    whole = topics(table)
    monkeypatch.setattr(geometry, "_SLAB", 2500)
    monkeypatch.setattr(geometry, "_BATCH", 5000)
    cut = topics(table)
    assert 0.96 < np.mean(whole == cut) < 1
    assert ari(truth, cut) > ari(truth, whole) - 0.02


def test_points_on_a_line():
    table, truth = simulate(cells=1500, contrast=1)
    for line in (table.assign(y=7), table.assign(y=2 * table["x"])):
        assert ari(truth, topics(line)) > 0.65


def test_duplicate_positions_and_a_sample_of_one_cell(tissue):
    cells, truth = tissue
    table = pd.concat([cells] * 3 + [cells[:1].assign(sample="lone")], ignore_index=True)
    labels = topics(table)
    np.testing.assert_array_equal(labels[: len(cells)], labels[len(cells) : 2 * len(cells)])
    assert ari(truth, labels[: len(cells)]) > 0.6
    assert labels[-1] in range(3)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("ab"),
            *[st.sampled_from([0, 1, 2.5, -1e9, 1e-9, 1e30])] * 4,
            st.sampled_from("uvw"),
        ),
        max_size=40,
    ),
    st.sampled_from([1, 2, "auto"]),
    st.sets(st.sampled_from(["z", "time"])),
)
def test_any_points_get_a_mix(rows, count, absent):
    rows += [("a", 0, 0, 0, 0, "u"), ("a", 0, 0, 0, 0, "v")]
    table = pd.DataFrame(rows, columns=["sample", "x", "y", "z", "time", "cell_type"])
    labels = mottle.discover(table.drop(columns=list(absent)), topics=count).table
    np.testing.assert_allclose(labels.filter(like="mix_").sum(axis=1), 1, atol=2e-3)


@pytest.mark.parametrize("prior", ["gaussian", "tiles", "windows"])
def test_the_papers_priors_work_on_points(tissue, prior):
    assert ari(tissue[1], topics(tissue[0], prior=prior)) > 0.5


def test_the_most_topics_work(cells):
    table = mottle.discover(cells[:300], topics=255).table
    assert table.filter(like="mix_").shape == (300, 255)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t.assign(cell_type="B"), {}, "'cell_type' holds one category"),
        (lambda t: t[:5], {"topics": 6}, "at most the number of points, 5"),
        (lambda t: t, {"topics": 256}, "from 1 to 255"),
        (lambda t: t, {"features": "texture"}, "options for pictures"),
        (lambda t: t.assign(x=np.nan), {}, "no row with coordinates"),
    ],
)
def test_refusals_name_their_cause(cells, change, options, cause):
    with pytest.raises(InputError, match=cause):
        mottle.discover(change(cells), **options)
