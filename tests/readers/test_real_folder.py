"""What the readers accept also gets through `discover`."""

import shutil

import numpy as np
from PIL import Image

import mottle
from tests.capped import run_capped


def halves(height, width):
    """Red above blue."""
    pixels = np.random.default_rng(0).integers(30, size=(height, width, 3), dtype=np.uint8)
    pixels[: height // 2, :, 0] += 200
    pixels[height // 2 :, :, 2] += 200
    return Image.fromarray(pixels)


def test_a_folder_as_people_have_it_and_its_archive(tmp_path):
    photos, picture, exif = tmp_path / "photos", halves(96, 64), Image.Exif()
    (photos / "día 1").mkdir(parents=True)
    picture.save(photos / "día 1/upright.JPG", "png")
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save(photos / "turned.png", exif=exif)
    picture.save(photos / "turned_GT.bmp")
    (photos / "cut.png").write_bytes((photos / "turned.png").read_bytes()[:2000])
    (photos / ".DS_Store").write_bytes(b"\0")
    archive = shutil.make_archive(tmp_path / "photos", "zip", photos)

    options = {"topics": 2, "exclude": ["*_GT.bmp"], "overwrite": True}
    for source in (photos, photos, archive):  # the second run finds the first's result inside
        result = mottle.discover(source, photos / "out", **options)
        assert list(result.labels) == ["día 1/upright", "turned"]
        assert [each["name"] for each in result.run["skipped"]] == ["cut.png"]
        labels = result.labels["turned"]
        np.testing.assert_array_equal(labels, result.labels["día 1/upright"])
        assert labels.shape == (96, 64)
        assert (labels[:40] != labels[-40:]).mean() > 0.9


def test_tiny_constant_and_hundred_megapixel_images_together(tmp_path):
    (tmp_path / "in").mkdir()
    halves(1, 1).save(tmp_path / "in/dot.png")
    Image.new("L", (50, 40), 7).save(tmp_path / "in/flat.png")
    halves(100, 100).resize((10_000, 10_000), Image.NEAREST).save(tmp_path / "in/huge.jpg")
    code = """
import sys, mottle
labels = mottle.discover(sys.argv[1], topics=3, threads=1).labels
print([each.shape for each in labels.values()], labels["huge"][0, 0] != labels["huge"][-1, 0])
"""
    lines = run_capped(code, tmp_path / "in", megabytes=2000, seconds=60)
    assert lines == ["[(1, 1), (40, 50), (10000, 10000)] True"]
