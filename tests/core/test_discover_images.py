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
