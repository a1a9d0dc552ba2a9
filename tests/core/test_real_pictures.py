"""Quality on real data. The bars lie below the published figures by more than seeds differ."""

import pytest

import mottle


def test_texture_finds_the_objects_of_msrc(data):
    result = mottle.discover(data / "msrc/images", topics=15)
    assert mottle.evaluate(result.folder, data / "msrc/truth").miou > 0.43


def test_dinov2_cuts_out_the_cow(data):
    pytest.importorskip("torch")
    options = {"features": "dinov2", "prior": "spacetime", "topics": 4}
    frames = sorted((data / "davis-cows/images").iterdir())[::13]
    result = mottle.discover(frames, **options)
    assert mottle.evaluate(result.folder, data / "davis-cows/truth").classes["object"].iou > 0.75
