from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mottle
from mottle.errors import PluginError
from mottle.plugin_api import Candidates, Prior
from tests.scenes import agreement, same_labels, scene, write_scenes


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    return folder, write_scenes(folder)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"features": "filterbank"},
        {"prior": "gaussian"},
        {"prior": "windows"},
        {"prior": "tiles"},
        {"prior": "image"},
        {"sampler": "collapsed"},
        {"restarts": 2, "sweeps": 30},
        {"particles": 3},
    ],
    ids=str,
)
def test_finds_the_regions_at_full_resolution(photos, options):
    folder, truths = photos
    labels = mottle.discover(folder, topics=3, **options).labels
    assert {k: v.shape for k, v in labels.items()} == {k: v.shape for k, v in truths.items()}
    assert agreement(labels, truths) > 0.7


def test_threads_change_no_label(tmp_path):
    write_scenes(tmp_path, 20)
    one, three = (mottle.discover(tmp_path, topics=5, threads=n).labels for n in (1, 3))
    assert same_labels(one, three)


def test_the_seed_matters(photos):
    first, second = (mottle.discover(photos[0], topics=7, seed=n).model for n in (0, 1))
    assert not np.array_equal(first.topics, second.topics)


def test_arrays_are_labelled_like_their_files(photos):
    arrays = {path.stem: np.asarray(Image.open(path)) for path in photos[0].iterdir()}
    assert same_labels(*(mottle.discover(each, topics=3).labels for each in (arrays, photos[0])))


def test_subfolders_are_mirrored_and_no_two_inputs_share_an_output(tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    for index, name in enumerate(["a.png", "a.bmp", "a.bmp.png", "deep/a.png"]):
        Image.fromarray(scene(index, 40, 40 + index)[0]).save(tmp_path / "in" / name)
    labels = mottle.discover(tmp_path / "in", topics=2).labels
    assert sorted(each.shape[1] for each in labels.values()) == [40, 41, 42, 43]
    assert labels["deep/a"].shape == (40, 43)


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (50, 50)])
def test_a_blank_or_tiny_image_is_one_topic(shape):
    (labels,) = mottle.discover(np.full((*shape, 3), 90, np.uint8), topics=3).labels.values()
    assert labels.shape == shape
    assert not labels.any()


def test_a_prior_that_points_outside_its_item_is_named(photos):
    class Stray(Prior):
        def assign(self, sites):
            return Candidates(np.full((len(sites), 1), -1), np.ones((len(sites), 1)))

    with pytest.raises(PluginError, match="prior Stray must number documents from 0"):
        mottle.discover(photos[0], prior=Stray())


def test_a_saved_model_opens_whole(photos, tmp_path):
    result = mottle.discover(photos[0], tmp_path / "out", topics=3)
    assert mottle.load(tmp_path / "out").to_bytes() == (result.folder / "model.mottle").read_bytes()


def test_apply_agrees_with_discover_in_any_company(photos):
    result = mottle.discover(photos[0], topics=5)
    before = result.model.to_bytes()
    assert same_labels(mottle.apply(result.folder, photos[0]).labels, result.labels)
    alone = mottle.apply(result.model, photos[0] / "2.png").labels["2"]
    np.testing.assert_array_equal(alone, result.labels["2"])
    assert (result.folder / "model.mottle").read_bytes() == before


def test_a_model_of_the_first_format_labels_new_pictures():
    pixels, truth = scene(99, 120, 160)
    labels = mottle.apply(Path(__file__).parents[1] / "fixtures/pictures-1.mottle", pixels).labels
    assert agreement(labels, {"0": truth}) > 0.85


def test_one_topic_is_exported_as_masks_and_cutouts(photos):
    result = mottle.discover(photos[0], topics=3, masks=1, cutouts=1)
    inside = result.labels["0"] == 1
    mask, cutout = (
        np.asarray(Image.open(result.folder / f / "0.png")) for f in ("masks", "cutouts")
    )
    np.testing.assert_array_equal(mask, 255 * inside)
    np.testing.assert_array_equal(
        cutout[inside, :3], np.asarray(Image.open(photos[0] / "0.png"))[inside]
    )
    assert not cutout[~inside].any()
    with pytest.raises(mottle.InputError, match="masks: should be a topic below 3"):
        mottle.apply(result.model, photos[0], masks=3)


@pytest.mark.parametrize("topics", ["auto", "2-6"])
def test_chooses_the_number_of_topics_and_says_why(photos, topics):
    result = mottle.discover(photos[0], topics=topics)
    choice = result.run["summary"]["choice"]
    assert choice["chosen"] == len(result.model.topics) == 3
    assert "Why 3 topics" in (result.folder / "report.html").read_text()


def test_labels_follow_outlines_more_finely_than_the_patches(photos):
    labels = mottle.discover(photos[0], topics=3).labels
    assert agreement(labels, photos[1]) > 0.97


def test_users_own_feature_grids():
    rng = np.random.default_rng(0)
    truths = {str(seed): scene(seed, 30, 40)[1] for seed in range(3)}
    means = rng.normal(size=(3, 20))
    grids = [means[truth] + rng.normal(size=(30, 40, 20)) for truth in truths.values()]
    assert agreement(mottle.discover(grids, features="given", topics=3).labels, truths) > 0.9


def test_every_page_of_a_stack_is_labelled(tmp_path):
    first, *rest = (Image.fromarray(scene(seed)[0]) for seed in range(3))
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest)
    assert list(mottle.discover(tmp_path, topics=3).labels) == [
        f"stack.tif/0000{n}" for n in range(3)
    ]


def test_a_stray_file_changes_no_label(tmp_path):
    write_scenes(tmp_path, 32)
    clean = mottle.discover(tmp_path, topics=5).labels
    (tmp_path / "0 notes.txt").write_text("taken in May")
    assert same_labels(mottle.discover(tmp_path, topics=5).labels, clean)


def test_pictures_beyond_the_sample_are_labelled_too(tmp_path, monkeypatch):
    monkeypatch.setattr("mottle.discovery.pictures.plans._SAMPLE_FRAMES", 10)
    truths = write_scenes(tmp_path, 34)
    assert agreement(mottle.discover(tmp_path, topics=3).labels, truths) > 0.9


def test_the_papers_method_finds_regions_that_vary_between_documents(photos):
    labels = mottle.discover(photos[0], topics=3, paper=True, words=12, restarts=4).labels
    assert agreement(labels, photos[1]) > 0.5


def test_a_feature_grid_that_is_cut_off_is_refused(tmp_path):
    np.save(path := tmp_path / "grid.npy", np.ones((4, 5, 6)))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(mottle.InputError, match=r"shape \(4, 5, 6\) is truncated"):
        mottle.discover(path, features="given")
