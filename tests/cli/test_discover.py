import json
import signal
import subprocess
import sys
import time

import pytest
from PIL import Image

import mottle
from tests.scenes import same_labels, write_scenes


@pytest.fixture
def photos(tmp_path):
    write_scenes(tmp_path / "in")
    return tmp_path / "in"


def test_writes_what_the_library_gives(cli, photos, tmp_path):
    out = tmp_path / "out"
    assert cli("discover", photos, "--out", out, "--topics", 3, "--set", "spacing=30")[0] == 0
    names = {path.name for path in out.iterdir()}
    assert names == {"labels", "model.mottle", "report.html", "run.json"}
    assert Image.open(out / "labels/0.png").mode == "P"
    expected = mottle.discover(photos, topics=3, settings={"spacing": 30})
    assert same_labels(mottle.Result(out).labels, expected.labels)


def test_an_unreadable_image_is_skipped_and_named(cli, photos, tmp_path):
    (photos / "cut.png").write_bytes((photos / "0.png").read_bytes()[:500])
    status, _, errors = cli("discover", photos, "--out", tmp_path / "out", "--topics", 3)
    assert status == 0
    assert "skipped cut.png" in errors
    (skipped,) = json.loads((tmp_path / "out/run.json").read_text())["skipped"]
    assert skipped["name"] == "cut.png"
    assert "truncated" in skipped["reason"]


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("nowhere", "", "no such file or folder"),
        ("empty", "", "empty"),
        ("in", "--prior magic", "unknown prior 'magic'"),
        ("in", "--topics 0", "topics"),
        ("in", "--topics 300", "255"),
        ("in", "--topics many", "'many'"),
        ("in", "--threads 0", "threads"),
        ("in", "--set spacing=-1", "spacing: should be greater than 0, got -1"),
        ("in", "--set colour=red", "unknown setting 'colour'"),
        ("in", "--set spacing", "KEY=VALUE"),
    ],
)
def test_bad_input_gets_one_line(cli, photos, tmp_path, source, options, cause):
    (tmp_path / "empty").mkdir()
    out = tmp_path / "out"
    status, _, errors = cli("discover", tmp_path / source, "--out", out, *options.split())
    assert status != 0
    assert cause in errors
    assert errors.count("\n") == 1
    assert not out.exists()


def test_ctrl_c_stops_a_long_fit_and_leaves_nothing(photos, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [sys.executable, "-m", "mottle.cli", "discover", photos, "--out", tmp_path / "out"]
    command += ["--sweeps", "100000", "--particles", "32"]
    with subprocess.Popen(command, env={"TMPDIR": scratch}) as process:
        while process.poll() is None and not list(scratch.glob("*/*")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
    assert {path.name for path in tmp_path.iterdir()} == {"in", "scratch"}
    assert not list(scratch.iterdir())
