import io

import av
import numpy as np
import pytest
from PIL import Image

import mottle
from mottle.corpus import File
from mottle.errors import InputError
from mottle.readers import video
from tests.clips import rolling_ball, write_video
from tests.scenes import agreement, same_labels


def shown_at(path):
    with av.open(str(path)) as container:
        return [round(frame.time * 25) for frame in container.decode(video=0)]


def test_every_frame_is_labelled_and_apply_agrees(tmp_path):
    frames, truths = rolling_ball(40)
    clip = write_video(tmp_path / "ball.MP4", frames, audio=True)
    result = mottle.discover(clip, topics=3)
    assert result.run["options"]["prior"] == "spacetime"
    assert list(result.labels) == list(truths)
    assert agreement(result.labels, truths) > 0.85
    assert shown_at(result.folder / "overlay.mp4") == list(range(40))
    assert same_labels(mottle.apply(result.model, clip).labels, result.labels)


def test_a_frame_step_keeps_numbers_and_a_variable_rate_keeps_times(tmp_path):
    stamps = [number * number for number in range(10)]
    clip = write_video(tmp_path / "ball.mkv", rolling_ball(10)[0], stamps=stamps)
    result = mottle.discover(clip, topics=3, frame_step=4)
    assert list(result.labels) == ["00000", "00004", "00008"]
    assert shown_at(result.folder / "overlay.mp4") == [0, 16, 64]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.mpg", "mpeg2video"),
        ("a.webm", "libvpx"),
    ],
)
def test_seeking_finds_the_frames_that_plain_decoding_gives(tmp_path, name, codec):
    file = File.from_path(write_video(tmp_path / name, rolling_ball(40)[0], codec=codec))
    stamps = video.survey(file, lambda _: None).stamps
    every = list(video.read_frames(file, range(40), None))
    assert len(stamps) == len(every) == 40
    assert video.survey(file, lambda _: None).damage is None
    for first in (1, 12, 23, 35):
        found = video.read_frames(file, range(first, 40, 2), stamps[first])
        np.testing.assert_array_equal(list(found), every[first::2])


def test_labels_match_a_rotated_video_of_odd_size_as_it_is_shown(tmp_path):
    frames, truths = rolling_ball(4, 73, 97)
    clip = write_video(tmp_path / "phone.mov", frames, rotation=90)
    upright = {name: np.rot90(truth) for name, truth in truths.items()}
    labels = mottle.discover(clip, topics=3).labels
    assert labels["00000"].shape == (97, 73)
    assert agreement(labels, upright) > 0.85


@pytest.mark.parametrize(
    ("name", "muxing"), [("cut.mp4", {"movflags": "faststart"}), ("cut.mkv", {})]
)
def test_a_cut_off_video_is_labelled_as_far_as_it_goes(tmp_path, name, muxing):
    clip = write_video(tmp_path / name, rolling_ball(30)[0], **muxing)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    result = mottle.discover(clip, topics=3)
    assert 5 < len(result.labels) < 30
    assert f"{name} breaks off after {len(result.labels)} frames" in result.run["notices"][0]


def test_a_playlist_cannot_open_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "secret.mp4", rolling_ball(2)[0])
    playlist = b"ffconcat version 1.0\nfile secret.mp4\n"
    with av.open(io.BytesIO(playlist)) as unguarded:
        assert next(unguarded.decode(video=0))
    with pytest.raises(InputError, match="not a readable video"):
        video.survey(File.from_bytes("list.mp4", playlist), lambda _: None)


def test_spacetime_makes_a_folder_a_film_and_steadies_it(tmp_path):
    frames, _ = rolling_ball(1)
    rng = np.random.default_rng(1)
    for number in range(12):
        noisy = frames[0] + rng.normal(0, 25, frames[0].shape)
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(tmp_path / f"frame{number}.png")
    steady, separate = (
        mottle.discover(tmp_path, topics=5, prior=p) for p in ("spacetime", "edges")
    )
    assert len(shown_at(steady.folder / "overlay.mp4")) == 12
    assert not (separate.folder / "overlay.mp4").exists()
    flicker = [
        np.diff(list(r.labels.values()), axis=0).astype(bool).mean() for r in (steady, separate)
    ]
    assert flicker[0] < flicker[1]


def test_videos_photos_and_a_broken_video_share_a_folder(tmp_path):
    frames, _ = rolling_ball(2)
    write_video(tmp_path / "a.mp4", frames)
    Image.fromarray(frames[0]).save(tmp_path / "still.png")
    (tmp_path / "b.mp4").write_bytes(b"not a video")
    result = mottle.discover(tmp_path, topics=3)
    assert set(result.labels) == {"a.mp4/00000", "a.mp4/00001", "still"}
    assert [each["name"] for each in result.run["skipped"]] == ["b.mp4"]
    assert (result.folder / "overlays/a.mp4").exists()
