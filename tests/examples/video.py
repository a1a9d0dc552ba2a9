"""The inputs that docs/video.md names."""

from tests.clips import rolling_ball, write_video
from tests.scenes import write_scenes


def prepare(folder):
    write_video(folder / "clip.mp4", rolling_ball(12)[0])
    write_scenes(folder / "frames", 1)
