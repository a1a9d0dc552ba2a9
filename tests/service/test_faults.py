"""Real processes are killed, frozen and starved, and jobs end as if nothing had happened."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mottle.client import Client, ServiceError
from tests.servers import Mottle, until
from tests.service.rig import (
    BRISK,
    OPTIONS,
    Gates,
    assert_as_library,
    backend_of,
    keys,
    results,
    write_photos,
)


def held_job(cluster, photos, *stages, **options):
    """Start a job, and wait until it is inside the first of `stages`."""
    cluster.gates.close(*stages)
    name = cluster.client.submit("discover", photos, OPTIONS | options)
    cluster.gates.await_visitor(stages[0])
    return name


def await_death(pid):
    with suppress(psutil.NoSuchProcess):
        until(lambda: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def test_a_worker_is_killed_in_every_stage(cluster, photos, stages):
    name = held_job(cluster, photos, *stages)
    for stage in stages:
        child = cluster.gates.await_visitor(stage)
        cluster.worker.process.kill()
        cluster.worker.process.wait()
        await_death(child)
        cluster.gates.open(stage)
        cluster.worker.launch()
    assert_as_library(cluster.client.fetch(name), photos)


def test_a_workers_child_is_killed_in_every_stage(cluster, photos, stages):
    name = held_job(cluster, photos, *stages)
    for stage in stages:
        os.kill(cluster.gates.await_visitor(stage), signal.SIGKILL)
        cluster.gates.open(stage)
    assert_as_library(cluster.client.fetch(name), photos)
    assert all("retry" in results(cluster.worker, name, stage) for stage in stages)


def test_a_rolling_update_costs_no_attempt_and_resumes_the_fit(cluster, photos):
    name = held_job(cluster, photos, "checkpoint", sweeps=40)
    cluster.worker.process.terminate()
    assert cluster.worker.process.wait(30) == 0
    cluster.gates.open("checkpoint")
    with cluster.new_worker(max_attempts=1, lease_seconds=10):
        assert_as_library(cluster.client.fetch(name), photos, sweeps=40)
    assert (cluster.gates.folder / "resumed").exists()


def test_a_frozen_worker_wakes_after_another_has_finished_its_job(cluster, photos):
    name = held_job(cluster, photos, "fit")
    cluster.worker.signal(signal.SIGSTOP)
    try:
        cluster.gates.open("fit")
        with cluster.new_worker():
            job = cluster.client.wait(name)
    finally:
        cluster.worker.signal(signal.SIGCONT)
    until(lambda: results(cluster.worker, name, "fit"))
    assert cluster.client.job(name) == job
    assert_as_library(cluster.client.fetch(name), photos)
    assert_as_library(cluster.client.discover(photos, **OPTIONS, seed=1), photos, seed=1)


def test_redis_comes_back_empty(cluster, photos):
    running = held_job(cluster, photos, "fit")
    queued = cluster.client.submit("discover", photos, OPTIONS | {"seed": 1})
    cluster.redis.stop()
    until(lambda: cluster.gateway.probe("readyz") == cluster.worker.probe("readyz") == 503)
    meanwhile = cluster.client.submit("discover", photos, OPTIONS | {"seed": 2})
    assert "Redis" in cluster.client.job(meanwhile).obstacle
    cluster.redis.start()
    cluster.gates.open("fit")
    for seed, name in enumerate((running, queued, meanwhile)):
        assert_as_library(cluster.client.fetch(name), photos, seed=seed)


def test_a_frozen_redis_blocks_no_call_for_good(cluster, photos):
    corpus = cluster.client.upload(photos)
    cluster.redis.signal(signal.SIGSTOP)
    try:
        name = cluster.client.submit("discover", corpus, OPTIONS)
    finally:
        cluster.redis.signal(signal.SIGCONT)
    assert_as_library(cluster.client.fetch(name), photos)


def test_the_store_is_down_for_a_while(cluster, photos):
    """An image that cannot be fetched is not an unreadable one, to be skipped."""
    name = held_job(cluster, photos, "extract")
    with ThreadPoolExecutor() as pool:
        fetching = pool.submit(cluster.client.fetch, name)
        cluster.minio.stop()
        try:
            cluster.gates.open("extract")
            until(lambda: "wait" in results(cluster.worker, name, "extract"))
            until(lambda: cluster.gateway.probe("readyz") == cluster.worker.probe("readyz") == 503)
        finally:
            cluster.minio.start()
        assert_as_library(fetching.result(), photos)


def test_the_gateway_is_killed_between_recording_and_publishing(cluster, photos):
    cluster.command_redis("ACL", "SETUSER", "default", "-lpush")
    try:
        name = cluster.client.submit("discover", photos, OPTIONS)
        assert cluster.client.job(name).state == "queued"
        cluster.gateway.stop()
    finally:
        cluster.command_redis("ACL", "SETUSER", "default", "+lpush")
    cluster.gateway.launch()
    assert_as_library(cluster.client.fetch(name), photos)


def test_two_gateways_take_one_request_as_one_job(cluster, photos):
    with cluster.new_gateway() as gateway, Client(gateway.address) as second:
        clients = [cluster.client, second] * 3
        with ThreadPoolExecutor(len(clients)) as pool:
            names = pool.map(
                lambda c: c.submit("discover", photos, OPTIONS, request_id="r"), clients
            )
        [name] = set(names)
        assert_as_library(second.fetch(name), photos)
        gateway.process.terminate()
        assert gateway.process.wait(30) == 0
    assert cluster.client.job(name).state == "succeeded"


def test_messages_are_delivered_twice(cluster, photos, stages):
    name = held_job(cluster, photos, "fit")
    board, id = backend_of(cluster.gateway).board, name.removeprefix("operations/")
    for message in (id, id, id, "no-such-job", "../pools/default"):
        board.send("default", message)
    cluster.gates.open("fit")
    job = cluster.client.wait(name)
    board.send("default", id)
    until(lambda: not board.backlog("default"))
    assert cluster.client.job(name) == job
    assert_as_library(cluster.client.fetch(name), photos)
    assert [results(cluster.worker, name, stage).count("done") for stage in stages] == [1] * len(
        stages
    )


def test_cancelling_stops_every_stage_and_survives_restarts(cluster, photos, stages):
    """The steps would never end by themselves. benchmarks/service.py times their stopping."""
    client, names = cluster.client, []
    for stage in stages:
        cluster.gates.reset()
        names.append(held_job(cluster, photos, stage))
        child = cluster.gates.visitors(stage)[-1]
        client.cancel(names[-1])
        assert client.job(names[-1]).state == "cancelled"
        await_death(child)
    cluster.gates.reset()
    cluster.worker.stop()
    names.append(client.submit("discover", photos, OPTIONS))
    client.cancel(names[-1])
    for server in (cluster.gateway, cluster.redis):
        server.stop()
    cluster.restore()
    assert_as_library(cluster.client.discover(photos, **OPTIONS), photos)
    assert {cluster.client.job(name).state for name in names} == {"cancelled"}
    with pytest.raises(ServiceError, match="cancelled"):
        cluster.client.fetch(names[0])
    until(lambda: not keys(cluster.gateway, "work", "active"))


def test_the_embedded_server_is_killed_and_restarted(embedded, client, photos):
    embedded.gates.close("label")
    name = client.submit("discover", photos, OPTIONS)
    cancelled = client.submit("discover", photos, OPTIONS)
    client.cancel(cancelled)
    until(lambda: "done" in results(embedded, name, "fit"))
    embedded.stop()
    embedded.gates.reset()
    embedded.launch()
    assert_as_library(client.fetch(name), photos)
    assert results(embedded, name, "fit").count("done") == 1
    assert client.job(cancelled).state == "cancelled"


def test_the_disk_is_full(tmp_path, photos):
    gates, disk = Gates(tmp_path), tmp_path / "disk"
    disk.mkdir()
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mount = [*private, 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"', str(disk)]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("this system lets no test mount a small disk of its own")
    server = Mottle("serve", tmp_path, gates.env(), store_folder=disk, **BRISK)
    server.command = [*mount, *server.command]
    with server, Client(server.address) as client:
        gates.close("extract")
        name = client.submit("discover", photos, OPTIONS)
        gates.await_visitor("extract")
        filler = Path(f"/proc/{server.process.pid}/root{disk}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2**23))
        gates.open("extract")
        with pytest.raises(ServiceError, match="disk is full") as refusal:
            client.upload(write_photos(tmp_path / "more"))
        assert refusal.value.code == "RESOURCE_EXHAUSTED"
        until(lambda: results(server, name, "extract").count("retry") == 3)
        until(lambda: "disk is full" in client.job(name).obstacle)
        filler.unlink()
        error = client.wait(name).error
        assert (error.code, "disk is full" in str(error)) == ("RESOURCE_EXHAUSTED", True)
        assert_as_library(client.discover(photos, **OPTIONS), photos)
