import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.deploy.images import DEPLOY, ROOT, context_of, stages

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
IN_SLIM_IMAGE = {"c", "dl", "gcc_s", "m", "mvec", "pthread", "resolv", "rt", "stdc++", "util", "z"}


def test_the_context_has_all_that_the_wheel_is_built_from():
    project = PROJECT["project"]
    needed = {"pyproject.toml", "CMakeLists.txt", "constraints.txt", project["readme"]}
    needed |= set(project.get("license-files", []))
    for folder in PROJECT["tool"]["scikit-build"]["wheel"]["packages"].values():
        files = (path for path in (ROOT / folder).rglob("[!.]*") if path.is_file())
        needed |= {str(f.relative_to(ROOT)) for f in files if f.suffix not in {".pyc", ".so"}}
    assert needed - context_of(ROOT) == set(), "let these through in .dockerignore"


def test_the_context_has_no_secret_data_or_stale_build(tmp_path):
    shutil.copy(ROOT / ".dockerignore", tmp_path)
    unwanted = [".env", "deploy/.env", "deploy/tls/tls.key", ".git/config", "photos/1.png"]
    unwanted += ["core/.env", "core/mottle/__pycache__/a.pyc", "plugins/mottle/plugins/a.so"]
    for name in [*unwanted, "core/mottle/a.py"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert context_of(tmp_path) == {".dockerignore", "core/mottle/a.py"}


def test_the_image_runs_as_the_charts_user_on_the_python_it_was_built_for():
    first, final = map(dict, stages(DEPLOY / "Dockerfile"))
    ids = yaml.safe_load((DEPLOY / "chart/values.yaml").read_text())["podSecurityContext"]
    assert final["USER"] == f"{ids['runAsUser']}:{ids['runAsGroup']}" != "0:0"
    assert first["FROM"] == final["FROM"].replace("-slim", "") + " AS build"
    assert stages(DEPLOY / "plugin.Dockerfile")[1][0] == ("FROM", first["FROM"])


def test_the_chart_asks_for_this_version():
    chart = yaml.safe_load((DEPLOY / "chart/Chart.yaml").read_text())
    assert chart["appVersion"] == PROJECT["project"]["version"]


def test_the_built_files_need_no_library_that_the_slim_image_lacks(built):
    if not built:
        pytest.skip("MOTTLE_TEST_BUILD is not set")
    libraries = list(built[0].rglob("*.so*"))
    dump = subprocess.run(["objdump", "-p", *libraries], capture_output=True, text=True).stdout
    outside = set(re.findall(r"NEEDED +(lib\S+)", dump)) - {Path(path).name for path in libraries}
    assert {"c"} <= {name[3:].partition(".so")[0] for name in outside} <= IN_SLIM_IMAGE
