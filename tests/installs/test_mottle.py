"""However it is installed, Mottle is whole and runs its main job."""

import json
import zipfile
from pathlib import Path

import h5py
import pytest

from tests.scenes import write_scenes

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.timeout(600)


def test_the_wheel_holds_every_file_of_the_packages(clean):
    files = (path for path in ROOT.glob("*/mottle/**/*") if path.is_file())
    expected = {
        Path(*path.relative_to(ROOT).parts[1:]).as_posix()
        for path in files
        if path.suffix not in {".h", ".pxd", ".pyc", ".pyx"}
    }
    with zipfile.ZipFile(*clean.folder.glob("dist/*.whl")) as wheel:
        assert "mottle/py.typed" in expected
        assert expected - set(wheel.namelist()) == set()


def test_a_missing_extra_names_the_command(clean):
    write_scenes(Path("photos"), 1)
    said = clean.run("mottle", "discover", "photos", "--features=dinov2", "--out=out", status=1)
    assert 'pip install ".[deep]"' in said
    h5py.File("cells.h5ad", "w").close()
    said = clean.run("mottle", "discover", "cells.h5ad", "--out=out", status=1)
    assert 'pip install ".[anndata]"' in said


@pytest.mark.parametrize("origin", ["wheel", "sdist", "git"])
def test_the_demo_runs(clean, origin):
    if origin == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    source = {
        "wheel": next(clean.folder.glob("dist/*.whl")).as_uri(),
        "sdist": next(clean.folder.glob("dist/*.tar.gz")).as_uri(),
        "git": f"git+{ROOT.as_uri()}",
    }[origin]
    # The wheel was compiled in full; the others need only show that nothing is missing.
    clean.install("--reinstall-package=mottle", "-Ccmake.build-type=Debug", f"mottle @ {source}")
    (record,) = clean.folder.glob("lib/*/site-packages/mottle-*.dist-info/direct_url.json")
    assert json.loads(record.read_text())["url"] in source
    assert "BROKEN" not in clean.run("mottle", "plugins")
    clean.run("python", ROOT / "scripts/demo.py")
    assert len(list(Path("demo/labels").glob("*.png"))) == 2
    assert Path("demo/report.html").exists()
