"""The API's definition, and the examples in docs/api.md."""

import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mottle
from mottle.jobs.settings import Settings
from mottle.result import Result
from tests.scenes import same_labels
from tests.servers import program

ROOT = Path(__file__).parents[2]


def example(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S)[1]


@pytest.fixture(scope="module")
def proto():
    """The folder of .proto files, with their imports laid out and their code up to date."""
    pytest.importorskip("grpc_tools")
    subprocess.run([sys.executable, ROOT / "proto/generate.py", "--check"], check=True)
    return ROOT / "proto"


def test_buf_lint_passes(proto):
    lint = subprocess.run([program("buf"), "lint"], cwd=proto, capture_output=True, text=True)
    assert (lint.returncode, lint.stdout) == (0, "")


@pytest.mark.parametrize("knowledge", ["reflection", "files"])
def test_the_documented_grpcurl_calls_do_a_whole_job(embedded, photos, knowledge, request):
    flags = ""
    if knowledge == "files":
        proto = request.getfixturevalue("proto")
        flags = f"-import-path '{proto}' -import-path '{proto}/build/googleapis'"
        flags += " -proto mottle/v1/jobs.proto"
    photo = (photos / "0.png").rename(photos / "photo.png")
    script = f"set -eo pipefail\ngrpcurl() {{ '{program('grpcurl')}' {flags} \"$@\"; }}\n"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {"PATH": path, "MOTTLE_SERVER": embedded.address}
    subprocess.run(["bash", "-c", script + example("sh")], cwd=photos, env=env, check=True)
    chunks = json.loads("[" + (photos / "chunks.json").read_text().replace("}\n{", "},{") + "]")
    result = Result.write((chunk["path"], base64.b64decode(chunk["data"])) for chunk in chunks)
    assert same_labels(result.labels, mottle.discover(photo, topics=3, words=12).labels)


def test_the_documented_python_runs(embedded, photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    names = {"address": embedded.address}
    exec(example("python"), names)
    assert same_labels(Result("again").labels, names["labels"])


def test_every_setting_is_documented():
    listed = re.findall(r"^\| `([A-Z3_]+)` ", (ROOT / "docs/service.md").read_text(), re.M)
    assert set(listed) == {"MOTTLE_", *(name.upper() for name in Settings.model_fields)}
