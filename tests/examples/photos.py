"""The inputs that docs/photos.md names."""

from tests.scenes import write_scenes


def prepare(folder):
    write_scenes(folder / "photos")
    write_scenes(folder / "more-photos", 2)
