import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

import mottle
from mottle.client import Client
from tests.deploy.containers import Container
from tests.deploy.images import DEPLOY
from tests.scenes import same_labels
from tests.servers import program


@pytest.fixture
def folder(tmp_path):
    ignore = shutil.ignore_patterns(".env", "tls")
    return shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=ignore)


def make_secrets(folder):
    subprocess.run([folder / "make-secrets.sh"], check=True, capture_output=True)
    return [(folder / name).read_text() for name in (".env", "tls/tls.key")]


def configure(folder):
    """Have Compose check and expand the file, for which it needs no engine."""
    command = [program("docker-compose"), "-f", folder / "compose.yaml", "config", "--format=json"]
    env = {"PATH": os.defpath, "HOME": str(folder), "DOCKER_HOST": f"unix://{folder}/no-engine"}
    return subprocess.run(command, env=env, capture_output=True, text=True)


def as_container(project, name, images, folder):
    service = project["services"][name]
    published = [port["target"] for port in service.get("ports", [])]
    writable = service["tmpfs"] + [volume["target"] for volume in service.get("volumes", [])]
    mounts = {path: folder / path.strip("/") for path in writable}
    for path in mounts.values():
        path.mkdir(parents=True)
    for secret in service.get("secrets", []):
        mounts[secret["target"]] = Path(project["secrets"][secret["source"]]["file"])
    return Container(
        images[service.get("image", "mottle").partition(":")[0]],
        service.get("entrypoint"),
        service["command"],
        service.get("environment", {}),
        [*published, *map(int, service["expose"])],
        mounts,
        folder / "log",
    )


def test_there_are_no_default_passwords(folder):
    refusal = configure(folder)
    assert refusal.returncode != 0
    assert "run make-secrets.sh" in refusal.stderr


def test_secrets_are_private_and_made_once(folder):
    assert make_secrets(folder) == make_secrets(folder)
    assert [(folder / name).stat().st_mode & 0o077 for name in (".env", "tls")] == [0, 0]


def test_the_services_do_a_job(folder, images, photos, tmp_path):
    make_secrets(folder)
    project = json.loads(configure(folder).stdout)
    services = project["services"]
    (published,) = (port for service in services.values() for port in service.get("ports", []))
    assert published["host_ip"] == "127.0.0.1"
    build = services["gateway"]["build"]
    assert Path(build["context"], build["dockerfile"]) == folder / "Dockerfile"

    containers = {name: as_container(project, name, images, tmp_path / name) for name in services}
    peers = {f"{name}:{p}": c.address(p) for name, c in containers.items() for p in c.ports}
    gateway, worker = containers["gateway"], containers["worker"]
    form, *check = services["gateway"]["healthcheck"]["test"]
    assert form == "CMD"
    with ExitStack() as stack:
        for container in containers.values():
            stack.callback(container.stop)
            container.peers = peers
            container.launch()
        gateway.wait(lambda: gateway.execute(check))
        worker.wait(lambda: worker.execute(check))

        token = dict(line.split("=") for line in (folder / ".env").read_text().split())
        address = gateway.address(published["target"])
        with Client(address, token=token["MOTTLE_TOKEN"], ca=folder / "tls/tls.crt") as client:
            result = client.discover(photos, topics=3)
        assert same_labels(result.labels, mottle.discover(photos, topics=3).labels)

        containers["redis"].stop()
        gateway.wait(lambda: not gateway.execute(check))
